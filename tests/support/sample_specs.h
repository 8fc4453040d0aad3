// Small valid specs for the shapes dataset at 128x96, one of each kind.
#pragma once

#include <string>
#include <string_view>

namespace ds {

// YOLOv4-tiny on the KITTI folders data/images and data/labels.
std::string YoloSpecText();

// YOLOv3 as TLT 2.0 wrote it, and DetectNet_v2 on ResNet-10. Both read the
// records rec/*, whose images lie below data/, and validate on fold 0.
std::string Tlt2YoloSpecText();
std::string DetectNetSpecText();

// dsnet-n on the dataset in data/.
std::string DsnetSpecText();

// From the KITTI folders below data/.
std::string ConversionSpecText();

std::string InferenceSpecText();

// With the first `old_part` replaced, which must occur.
std::string Replaced(std::string text, std::string_view old_part,
                     std::string_view new_part);

}  // namespace ds
