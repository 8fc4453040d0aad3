#include "train/pretrained/keras.h"

#include <hdf5.h>

#include <algorithm>

#include "base/paths.h"

namespace ds {
namespace {

// Eight times TAO's largest detector. Compression hides sizes until it is late.
constexpr int64_t kMaxValues = 1'000'000'000;

// Anything that HDF5 has opened, or failed to open.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  hid_t operator*() const { return id_; }

 private:
  const hid_t id_;
};

absl::Status Damaged(const std::string& path) {
  return WithHint(BadInput({path}, "this HDF5 file is cut short or damaged"),
                  "copy or download it again");
}

herr_t NoteArray(hid_t group, const char* name, const H5L_info_t* link,
                 void* names) {
  if (link->type != H5L_TYPE_HARD) return 0;
  const Handle object(H5Oopen(group, name, H5P_DEFAULT));
  if (H5Iget_type(*object) == H5I_DATASET) {
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  }
  return *object < 0 ? -1 : 0;
}

// Keras writes LAYER/SCOPE/ROLE:0. The scope is the layer's name, perhaps with
// a suffix, unless LAYER is a model of its own that holds many.
std::string OurName(std::string_view name,
                    const std::vector<std::string>& names) {
  const std::string_view scope = FolderOf(name);
  const std::string layer(name.substr(0, name.find('/')));
  const bool is_model = std::ranges::any_of(names, [&](const std::string& it) {
    return it.starts_with(layer + '/') && FolderOf(it) != scope;
  });
  const std::string_view role = NameOf(name);
  return JoinPath(is_model ? NameOf(scope) : layer,
                  role.substr(0, role.find(':')));
}

}  // namespace

absl::StatusOr<Weights> ReadKerasWeights(const std::string& path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(*access, false, true);  // Network drives may have none.
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access));
  const bool is_whole = H5Lexists(*file, "model_weights", H5P_DEFAULT) > 0;
  const Handle root(
      H5Gopen2(*file, is_whole ? "model_weights" : "/", H5P_DEFAULT));
  std::vector<std::string> names;
  if (H5Lvisit(*root, H5_INDEX_NAME, H5_ITER_INC, NoteArray, &names) < 0) {
    return Damaged(path);
  }

  Weights weights;
  int64_t room = kMaxValues;
  for (const std::string& name : names) {
    const Handle dataset(H5Dopen2(*root, name.c_str(), H5P_DEFAULT));
    const Handle space(H5Dget_space(*dataset));
    hsize_t sides[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(*space, sides, nullptr);
    const hssize_t count = H5Sget_simple_extent_npoints(*space);
    if (rank < 0 || count < 0) return Damaged(path);
    if (count == 0) continue;
    room -= count;
    if (room < 0) {
      return BadInput({path}, "holds over a billion values: no backbone does");
    }
    Array array = {{sides, sides + rank}, std::vector<float>(count)};
    if (H5Dread(*dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                array.values.data()) < 0) {
      return BadInput({path}, "cannot read {} as weights", name);
    }
    weights[OurName(name, names)] =
        rank == 4 ? Transposed(array, {3, 0, 1, 2}) : std::move(array);
  }
  return weights;
}

}  // namespace ds
