#include "train/pretrained/hub.h"

#include <curl/curl.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <optional>

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "train/network/safetensors.h"

namespace ds {
namespace {

constexpr std::string_view kScheme = "hf:";
constexpr std::string_view kFileName = "model.safetensors";
constexpr int64_t kMegabyte = 1'000'000;

std::string Variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

std::string CacheFolder() {
  const std::string caches =
      Variable("XDG_CACHE_HOME", JoinPath(Variable("HOME"), ".cache"));
  return Variable("HF_HUB_CACHE",
                  Variable("HF_HOME", caches + "/huggingface") + "/hub");
}

bool IsOffline() {
  const std::string value = LowerCase(Variable("HF_HUB_OFFLINE"));
  return value == "1" || value == "true" || value == "on" || value == "yes";
}

// Such names become parts of paths and addresses.
bool IsPlainName(std::string_view name) {
  return !name.empty() && name[0] != '.' &&
         std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

struct Download {
  CURL* curl = nullptr;
  std::string bytes;
  std::string commit;
  std::optional<Progress> progress;
};

size_t OnBytes(const char* bytes, size_t, size_t count, Download* download) {
  if (!download->progress) {
    curl_off_t total = 0;
    curl_easy_getinfo(download->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T,
                      &total);
    download->progress.emplace("Downloading", total / kMegabyte, "MB");
  }
  const int64_t before = download->bytes.size() / kMegabyte;
  download->bytes.append(bytes, count);
  download->progress->Advance(download->bytes.size() / kMegabyte - before);
  return std::ssize(download->bytes) > kMaxBackboneBytes ? 0 : count;
}

// The hub names the commit in its own answer, before it redirects to the file.
size_t OnHeader(const char* bytes, size_t, size_t count, Download* download) {
  constexpr std::string_view kKey = "x-repo-commit:";
  const std::string line = LowerCase({bytes, count});
  if (line.starts_with(kKey)) download->commit = Trim(line.substr(kKey.size()));
  return count;
}

absl::Status Fetch(const std::string& url, Download& download) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(
      curl_easy_init(), curl_easy_cleanup);
  CURL* curl = download.curl = handle.get();
  char error[CURL_ERROR_SIZE] = "";
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "dskit");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE,
                   curl_off_t{kMaxBackboneBytes});
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 20L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 120L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, OnBytes);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &download);
  // The library, unlike the curl program, does not read this by itself.
  if (const std::string certificates = Variable("SSL_CERT_FILE");
      !certificates.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, certificates.c_str());
  }
  // Mirrors may name the commit only in answer to HEAD, where the hub's own
  // client looks for it.
  for (const CURLoption method : {CURLOPT_NOBODY, CURLOPT_HTTPGET}) {
    curl_easy_setopt(curl, method, 1L);
    const CURLcode result = curl_easy_perform(curl);
    // OnBytes stops a server that has not told the length.
    if (result == CURLE_FILESIZE_EXCEEDED || result == CURLE_WRITE_ERROR) {
      return CannotRun("it is over the limit of {}",
                       Counted(kMaxBackboneBytes, "byte"));
    }
    if (result != CURLE_OK) return CannotRun("{}", error);
  }
  // A proxy's or a hotel's page must not stay in the cache for ever.
  if (!IsPlainName(download.commit) || !ParseSafetensors(download.bytes).ok()) {
    return CannotRun("the answer is not a safetensors file from the hub");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> LocalPathOf(const std::string& path) {
  if (!path.starts_with(kScheme)) return path;
  const std::string repository = path.substr(kScheme.size());
  const std::string_view owner = FolderOf(repository);
  const std::string_view name = NameOf(repository);
  if (!IsPlainName(owner) || !IsPlainName(name)) {
    return WithHint(BadInput({}, "{} does not name a model of the hub", path),
                    "write hf:OWNER/NAME, such as hf:timm/resnet18.a1_in1k");
  }
  const std::string home =
      fmt::format("{}/models--{}--{}", CacheFolder(), owner, name);
  const auto file_of = [&](std::string_view commit) {
    return fmt::format("{}/snapshots/{}/{}", home, commit, kFileName);
  };
  const absl::StatusOr<std::string> known = ReadFile(home + "/refs/main");
  if (known.ok() && IsFile(file_of(Trim(*known)))) return file_of(Trim(*known));

  const std::string url = fmt::format(
      "{}/{}/resolve/main/{}",
      Variable("HF_ENDPOINT", "https://huggingface.co"), repository, kFileName);
  if (!IsOffline()) Notice("Downloading {} into {}", path, home);
  Download download;
  const absl::Status status =
      IsOffline() ? CannotRun("HF_HUB_OFFLINE is set") : Fetch(url, download);
  if (!status.ok()) {
    return WithHint(
        CannotRun("cannot download {}: {}", url, MessageOf(status)),
        "check the name, or copy that file here and give its path, or start "
        "from random weights with --weights none");
  }
  std::string file = file_of(download.commit);
  RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(file))));
  RETURN_IF_ERROR(ReplaceFile(file, download.bytes));
  RETURN_IF_ERROR(MakeFolders(home + "/refs"));
  RETURN_IF_ERROR(ReplaceFile(home + "/refs/main", download.commit));
  return file;
}

}  // namespace ds
