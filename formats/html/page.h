// Pieces of an HTML page that stands alone: no script, and nothing fetched.
// Arguments are plain text and are escaped, unless their name ends in `html`.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ds {

// Safe between tags and in quoted attributes.
std::string EscapeHtml(std::string_view text);

// The whole document, with `title` as its heading, in the reader's light or
// dark scheme. Besides plain elements, the style knows these classes:
//   grid   lays charts or pictures out in as many columns as fit
//   muted  grey text
std::string HtmlPage(std::string_view title, std::string_view body_html,
                     std::string_view extra_css = {});

// The first row is the header. All columns but the first are set flush right.
std::string HtmlTable(std::span<const std::vector<std::string>> rows);

// A figure that holds the bytes of a JPEG file.
std::string HtmlPicture(std::string_view jpeg, std::string_view caption);

}  // namespace ds
