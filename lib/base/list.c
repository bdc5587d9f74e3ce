#include "base/list.h"

#include <fnmatch.h>

bool mt_name_matches(const char *pattern, const char *name)
{
    size_t size = strlen(pattern);
    if (strncmp(pattern, name, size) == 0 && (!name[size] || name[size] == '('))
        return true;
    return strpbrk(pattern, "*?[") && fnmatch(pattern, name, FNM_NOESCAPE) == 0;
}
