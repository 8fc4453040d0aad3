// A folder with generated data for the specs of tests/support/sample_specs.h.
#pragma once

#include <string>
#include <string_view>

#include "formats/dataset/dataset.h"
#include "tests/support/testing.h"

namespace ds {

// Change `data`, then write the forms that a test needs.
struct SpecProject {
  // Shapes, as examples/shapes plans them.
  explicit SpecProject(int images = 30, Size size = {128, 96});

  // Gives every object the class `name`.
  void MakeOneClass(const std::string& name);

  // ROOT/images and ROOT/labels.
  void WriteKitti(const std::string& root = "data",
                  std::string_view extension = "jpg") const;

  // As TAO's converter would: the first fifth is fold 0, classes are in lower
  // case, and a record only names its image, as ID_FOLDER/STEM.
  void WriteTaoRecords(const std::string& prefix = "rec/kitti",
                       const std::string& id_folder = "images") const;

  // Our records in rec/, from the KITTI folders below data/. The first fifth is
  // `val` and the last image `test`.
  void WriteOwnRecords() const;

  TempFolder folder;
  Dataset data;
};

}  // namespace ds
