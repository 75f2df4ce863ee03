// Where the tests find their files and put their own.
#pragma once

#include <filesystem>
#include <string>

std::filesystem::path source_dir();
std::filesystem::path binary_dir();

std::string read_text(const std::filesystem::path &path);

// A fresh folder that is removed, with all that it holds, at the end of the scope.
class TempDir
{
  public:
    TempDir();
    ~TempDir();
    TempDir(const TempDir &) = delete;
    TempDir &operator=(const TempDir &) = delete;

    std::string path(const std::string &name = "") const;
    // Returns the new file's path.
    std::string write(const std::string &name, const std::string &bytes) const;

  private:
    std::filesystem::path root;
};
