#include "train/pretrained/keras.h"

#include <hdf5.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "train/network/model_check.h"

namespace ds {
namespace {

// ResNet-101 has 2,000 arrays and groups, with names of under 100 bytes.
constexpr int kMaxObjects = 100'000;
constexpr size_t kMaxNameBytes = 1'000;
// Weights hardly compress, so a file that claims more than this is damaged.
constexpr double kMaxValuesPerByte = 100;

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

absl::Status Damaged() {
  return WithHint(BadInput({}, "this HDF5 file is cut short or damaged"),
                  "copy or download it again");
}

// What is left of a file's limits, and its arrays' names so far.
struct Listing {
  int room = kMaxObjects;
  bool is_over_limit = false;
  std::vector<std::string> names;
};

// Only hard links are followed: others can lead into another file.
herr_t NoteArray(hid_t group, const char* name, const H5L_info_t* link,
                 void* context) {
  Listing& listing = *static_cast<Listing*>(context);
  --listing.room;
  listing.is_over_limit = listing.room < 0 || std::strlen(name) > kMaxNameBytes;
  if (listing.is_over_limit) return -1;
  if (link->type != H5L_TYPE_HARD) return 0;
  const Handle object(H5Oopen(group, name, H5P_DEFAULT));
  if (H5Iget_type(*object) == H5I_DATASET) listing.names.emplace_back(name);
  return *object < 0 ? -1 : 0;
}

// A whole model has its weights in a group of their own.
const char* RootOfWeights(hid_t file) {
  constexpr const char* kGroup = "model_weights";
  H5L_info_t link;
  return H5Lget_info(file, kGroup, &link, H5P_DEFAULT) >= 0 &&
                 link.type == H5L_TYPE_HARD
             ? kGroup
             : "/";
}

absl::StatusOr<std::vector<std::string>> ListArrays(hid_t root) {
  Listing listing;
  if (H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, NoteArray, &listing) >= 0) {
    return std::move(listing.names);
  }
  if (!listing.is_over_limit) return Damaged();
  return BadInput({}, "this is over the limit of {}, or of {} in a name",
                  Counted(kMaxObjects, "object"),
                  Counted(kMaxNameBytes, "byte"));
}

// Takes its values from `room`.
absl::StatusOr<Array> ReadArray(hid_t root, const std::string& name,
                                double& room) {
  const Handle dataset(H5Dopen2(root, name.c_str(), H5P_DEFAULT));
  const Handle storage(H5Dget_create_plist(*dataset));
  if (H5Pget_layout(*storage) == H5D_VIRTUAL ||
      H5Pget_external_count(*storage) > 0) {
    return WithHint(BadInput({}, "{} is kept in another file", name),
                    "have Keras save the model as one .hdf5 file");
  }
  const Handle space(H5Dget_space(*dataset));
  hsize_t sides[H5S_MAX_RANK];
  const int rank = H5Sget_simple_extent_dims(*space, sides, nullptr);
  if (rank < 0) return Damaged();
  double count = 1;  // HDF5's own product can wrap around.
  for (int i = 0; i < rank; ++i) count *= sides[i];
  if (!(count <= room)) {
    return BadInput({},
                    "with {} the file is over the limit of {}, or of {} for "
                    "each of its bytes",
                    name, Counted(kMaxParameters, "value"), kMaxValuesPerByte);
  }
  room -= count;
  if (H5Sget_simple_extent_npoints(*space) == 0) return Array();
  if (H5Sget_simple_extent_npoints(*space) != count) return Damaged();
  Array array = {{sides, sides + rank},
                 std::vector<float>(static_cast<size_t>(count))};
  if (H5Dread(*dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT,
              array.values.data()) < 0) {
    return BadInput({}, "cannot read {} as weights", name);
  }
  return array;
}

std::string_view LayerOf(std::string_view name) {
  return name.substr(0, name.find('/'));
}

// Keras writes LAYER/SCOPE/ROLE:0. The scope is the layer's name, perhaps with
// a suffix, unless LAYER is a model of its own that holds many.
std::string OurName(std::string_view name, bool is_in_model) {
  const std::string_view role = NameOf(name);
  return JoinPath(is_in_model ? NameOf(FolderOf(name)) : LayerOf(name),
                  role.substr(0, role.find(':')));
}

}  // namespace

absl::StatusOr<Weights> ReadKerasWeights(const std::string& path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  // An unknown filter would have HDF5 load each library in its plugin folder.
  H5PLset_loading_state(0);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(*access, false, true);  // Network drives may have none.
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access));
  const Handle root(H5Gopen2(*file, RootOfWeights(*file), H5P_DEFAULT));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListArrays(*root));
  StringMap<std::set<std::string_view>> scopes;  // Of each LAYER.
  for (const std::string& name : names) {
    scopes[std::string(LayerOf(name))].insert(FolderOf(name));
  }

  hsize_t bytes = 0;
  H5Fget_filesize(*file, &bytes);
  double room = std::min<double>(kMaxParameters, bytes * kMaxValuesPerByte);
  Weights weights;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(Array array, ReadArray(*root, name, room));
    if (array.values.empty()) continue;
    const bool is_in_model = scopes.at(std::string(LayerOf(name))).size() > 1;
    weights[OurName(name, is_in_model)] = array.shape.size() == 4
                                              ? Transposed(array, {3, 0, 1, 2})
                                              : std::move(array);
  }
  return weights;
}

}  // namespace ds
