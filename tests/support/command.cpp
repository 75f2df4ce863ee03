#include "support/command.hpp"

#include <fstream>
#include <glib.h>
#include <gtest/gtest.h>
#include <sstream>
#include <sys/wait.h>

using std::string;

Outcome run_in(const string &folder, const string &line)
{
    const string path = binary_dir().string() + ":" + g_getenv("PATH");
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PATH", path.c_str(), true);
    const char *words[] = {"/bin/sh", "-c", line.c_str(), nullptr};
    g_autofree char *out = nullptr;
    g_autofree char *err = nullptr;
    int status = 0;
    if (!g_spawn_sync(folder.c_str(), const_cast<char **>(words), environment, G_SPAWN_DEFAULT,
                      nullptr, nullptr, &out, &err, &status, nullptr))
        throw std::runtime_error("cannot run " + line);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, string(err) + out};
}

// A line of nothing but dots may also stand for no line.
static bool matches(const string &expected, const string &text)
{
    g_autofree char *escaped = g_regex_escape_string(expected.c_str(), -1);
    g_autoptr(GString) pattern = g_string_new(("\n" + string(escaped)).c_str());
    g_string_replace(pattern, "\n\\.\\.\\.\n", "\n.*", 0);
    g_string_replace(pattern, "\\.\\.\\.", ".*", 0);
    g_string_append(pattern, "\\z");
    return g_regex_match_simple(pattern->str + 1, text.c_str(),
                                GRegexCompileFlags(G_REGEX_DOTALL | G_REGEX_RAW),
                                G_REGEX_MATCH_ANCHORED);
}

static void play_command(const string &folder, const string &command, const string &expected,
                         bool statuses)
{
    auto [status, text] = run_in(folder, command);
    if (statuses && status != 0)
        text += "[exit " + std::to_string(status) + "]\n";
    EXPECT_TRUE(matches(expected, text)) << "$ " << command << "\n"
                                         << text << "but the page has:\n"
                                         << expected;
}

int play_page(const string &page, const string &folder, bool statuses)
{
    std::istringstream lines(page);
    int count = 0;
    for (string fence; std::getline(lines, fence);) {
        if (!fence.starts_with("```"))
            continue;
        string block;
        std::vector<std::pair<string, string>> commands;
        for (string line; std::getline(lines, line) && line != "```";) {
            block += line + "\n";
            if (line.starts_with("$ "))
                commands.emplace_back(line.substr(2), "");
            else if (!commands.empty())
                commands.back().second += line + "\n";
        }
        if (const size_t at = fence.find("file="); at != string::npos)
            std::ofstream(folder + "/" + fence.substr(at + 5)) << block;
        for (const auto &[command, expected] : commands) {
            play_command(folder, command, expected, statuses);
            count++;
        }
    }
    return count;
}

int play_file(const std::filesystem::path &page, const TempDir &folder)
{
    std::filesystem::create_directory_symlink(source_dir() / "examples", folder.path("examples"));
    std::filesystem::create_directory_symlink(source_dir() / "tests/data", folder.path("data"));
    return play_page(read_text(source_dir() / page), folder.path(), true);
}
