#include "train/pretrained/hub.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "base/files.h"
#include "tests/support/testing.h"
#include "train/network/safetensors.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A hub on the loopback address, with an empty cache.
class Hub : public testing::Test {
 protected:
  void SetUp() override {
    sockaddr_in address = {.sin_family = AF_INET,
                           .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener_, generic, size), 0);
    ASSERT_EQ(getsockname(listener_, generic, &size), 0);
    ASSERT_EQ(listen(listener_, 1), 0);
    setenv("HF_ENDPOINT",
           fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port)).c_str(),
           1);
    setenv("HF_HUB_CACHE", cache_.path().c_str(), 1);
    setenv("no_proxy", "127.0.0.1", 1);
    unsetenv("HF_HUB_OFFLINE");
  }

  void TearDown() override {
    close(listener_);
    for (const char* name : {"HF_ENDPOINT", "HF_HUB_CACHE", "HF_HUB_OFFLINE"}) {
      unsetenv(name);
    }
  }

  // Asks for a model while the hub gives these answers.
  absl::StatusOr<std::string> Get(const std::vector<std::string>& answers) {
    const std::jthread server([&] {
      for (const std::string& answer : answers) {
        const int client = accept(listener_, nullptr, nullptr);
        std::string request(4096, 0);
        request.resize(read(client, request.data(), request.size()));
        requests_.push_back(request.substr(0, request.find(" HTTP")));
        send(client, answer.data(), answer.size(), MSG_NOSIGNAL);
        close(client);
      }
    });
    return LocalPathOf("hf:timm/net.a1");
  }

  static std::string Answer(std::string_view head, std::string_view body = "") {
    return fmt::format(
        "HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
        head, body.size(), body);
  }

  const int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  const TempFolder cache_;
  const std::string file_ = SerializeSafetensors({}, {{"a", "b"}});
  const std::string commit_ = Answer("200 OK\r\nX-Repo-Commit: abc1");
  std::vector<std::string> requests_;
};

TEST_F(Hub, DownloadsOnceIntoTheUsualCache) {
  ASSERT_OK_AND_ASSIGN(const std::string path,
                       Get({commit_, Answer("302 Found\r\nLocation: /blob"),
                            Answer("200 OK", file_)}));
  const std::string address = " /timm/net.a1/resolve/main/model.safetensors";
  EXPECT_THAT(requests_,
              ElementsAre("HEAD" + address, "GET" + address, "GET /blob"));
  EXPECT_EQ(path,
            cache_ / "models--timm--net.a1/snapshots/abc1/model.safetensors");
  EXPECT_EQ(*ReadFile(path), file_);
  setenv("HF_HUB_OFFLINE", "1", 1);
  EXPECT_EQ(Get({}).value_or(""), path);
}

TEST_F(Hub, CachesNothingFromABadAnswer) {
  const std::string whole = Answer("200 OK", file_);
  const std::vector<std::string> cases[] = {
      {Answer("404 Not Found")},
      {commit_, whole.substr(0, whole.size() - 1)},
      {commit_, Answer("200 OK", "<html>Please log in")},
      {Answer("200 OK"), whole},
  };
  for (const auto& answers : cases) {
    EXPECT_THAT(HintOf(Get(answers).status()), HasSubstr("--weights none"));
    EXPECT_THAT(Glob(cache_ / "*"), IsEmpty());
  }
}

TEST_F(Hub, DoesNotDownloadWhatIsOverTheLimit) {
  EXPECT_THAT(
      MessageOf(Get({commit_,
                     "HTTP/1.1 200 OK\r\nContent-Length: 2000000001\r\n\r\n"})
                    .status()),
      HasSubstr("over the limit of 2,000,000,000 bytes"));
}

TEST_F(Hub, NamesWhyItDoesNotAsk) {
  EXPECT_THAT(HintOf(LocalPathOf("hf:resnet18").status()),
              HasSubstr("OWNER/NAME"));
  setenv("HF_HUB_OFFLINE", "1", 1);
  EXPECT_THAT(MessageOf(Get({}).status()), HasSubstr("HF_HUB_OFFLINE"));
}

}  // namespace
}  // namespace ds
