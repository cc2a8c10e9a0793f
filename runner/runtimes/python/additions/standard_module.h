// Included ahead of each file of a standard module. Their source was written for Python 3.13, the
// newest whose source a registry keeps for good, and this fits it to 3.14's headers.

#define Py_BUILD_CORE_MODULE 1
#include <Python.h>

#include "pycore_abstract.h"
#include "pycore_modsupport.h"
#include "pycore_unicodeobject.h"

#define _PyImport_GetModuleAttrString PyImport_ImportModuleAttrString

// It has gained a parameter, which says whether the function takes `*args`.
#undef _PyArg_UnpackKeywords
#define _PyArg_UnpackKeywords(args, count, keywords, names, parser, least, most, required, buffer) \
    (_PyArg_UnpackKeywords)(args, count, keywords, names, parser, least, most, required, 0, buffer)
