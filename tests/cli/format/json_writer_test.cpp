#include "cli/format/json_writer.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include "cli/format/text.h"

namespace sluice::cli {
namespace {

TEST(JsonWriter, PiecesJoinIntoOneDocument) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.OpenObject();
  json.List("none", "");
  const std::string first = json.Take();
  json.Limit("limit", kUnlimited);
  json.Text("name", "caf\xE9 \"é\"\n");
  json.Close();
  EXPECT_EQ(first + json.Take(), R"({"none":[],"limit":{"set":false,"infinite":true,"number":0},)"
                                 R"("name":"caf\ufffd \"é\"\u000a"})"
                                 "\n");
}

TEST(JsonWriter, AnyBytesGiveValidJsonAndUtf8IsKept) {
  const auto piece = rc::gen::oneOf(
      rc::gen::arbitrary<std::string>(),
      rc::gen::element<std::string>("é", "€", "😀", "\xED\xA0\x80", "\xC0\x80", "\xF4\x90\x80\x80",
                                    "\xE2\x82", std::string(1, '\0'), "\\", "\""));
  EXPECT_TRUE(rc::check([&piece] {
    const std::string text = *piece + *piece + *piece;
    JsonWriter json(JsonWriter::Layout::kIndented);
    json.Text("", text);
    const std::string read = nlohmann::json::parse(json.Take());
    RC_ASSERT((read == text) == IsUtf8(text));
  }));
}

}  // namespace
}  // namespace sluice::cli
