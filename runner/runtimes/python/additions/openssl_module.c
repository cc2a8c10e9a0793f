// The module `_openssl`, which `cryptography` makes as it is imported. Its own is written by cffi.
//
// This one also has OpenSSL take every random byte straight from the host. Instances start from
// one saved memory, so they would share the state of a generator that was kept there.

#define OPENSSL_SUPPRESS_DEPRECATED
#include <Python.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <stdbool.h>
#include <unistd.h>

// The most that `getentropy` gives at once.
#define MAX_DRAW 256

static bool has_drawn;

static int draw(unsigned char *bytes, int count) {
    has_drawn = true;
    for (; count > 0; bytes += MAX_DRAW, count -= MAX_DRAW) {
        if (getentropy(bytes, Py_MIN(count, MAX_DRAW)) != 0) return 0;
    }
    return 1;
}

static int is_seeded(void) { return 1; }

static const RAND_METHOD FROM_HOST = {.bytes = draw, .pseudorand = draw, .status = is_seeded};

// The crate openssl-sys starts OpenSSL by this function of libssl, which is not built.
int OPENSSL_init_ssl(uint64_t options, const OPENSSL_INIT_SETTINGS *settings) {
    options |= OPENSSL_INIT_ADD_ALL_CIPHERS | OPENSSL_INIT_ADD_ALL_DIGESTS;
    return OPENSSL_init_crypto(options, settings);
}

static PyObject *has_drawn_random_bytes(PyObject *module, PyObject *unused) {
    return PyBool_FromLong(has_drawn);
}

static PyMethodDef FUNCTIONS[] = {
    {"has_drawn_random_bytes", has_drawn_random_bytes, METH_NOARGS},
    {NULL},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "_openssl", .m_methods = FUNCTIONS};

PyMODINIT_FUNC PyInit__openssl(void) {
    if (!RAND_set_rand_method(&FROM_HOST)) {
        return PyErr_Format(PyExc_ImportError, "OpenSSL refused the host's random bytes");
    }
    PyObject *stand_in = PyImport_ImportModule("_runner.standins.openssl");
    if (!stand_in) return NULL;
    PyObject *module = PyModule_Create(&MODULE);
    if (module) {
        PyObject *result = PyObject_CallMethod(
            stand_in, "fill", "Oyk", module, PACKAGE_VERSION, OpenSSL_version_num());
        if (!result) Py_CLEAR(module);
        Py_XDECREF(result);
    }
    Py_DECREF(stand_in);
    return module;
}
