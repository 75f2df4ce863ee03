// The command's reader of manifests, which sees none of the library's private headers.
#include "fuzz/exercise.hpp"
#include "support/paths.hpp"

#include <glib.h>
#include <vector>

extern "C" {
#include "../../tools/cli/batch/manifest.h"
}

// It stops short of a plan, which would visit whatever paths the manifest names.
bool exercise_manifest(Session &session)
{
    const std::string text = read_text(session.path);
    const std::vector<char> exact(text.begin(), text.end());
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    const bool is_object = document_is_object(exact.data(), exact.size());
    manifest_free(manifest_parse(exact.data(), exact.size(), faults));
    if (!is_object && faults->len == 0)
        g_error("a manifest that is read is not recognised");
    return faults->len == 0;
}
