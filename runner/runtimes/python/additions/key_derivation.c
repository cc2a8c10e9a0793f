// The module `_key_derivation`, for `hashlib`. It lies in `cryptography`'s shared library, to use
// the same OpenSSL. lib/_runner/key_derivation.py has checked the ranges of its arguments.

#include <Python.h>
#include <openssl/err.h>
#include <openssl/evp.h>

// Returns `key`, or else raises OpenSSL's error.
static PyObject *finish(PyObject *key, int is_derived) {
    if (is_derived || !key) return key;
    Py_DECREF(key);
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    PyErr_SetString(PyExc_ValueError, reason ? reason : "no reason supplied");
    return NULL;
}

static unsigned char *content(PyObject *key) { return (unsigned char *)PyBytes_AS_STRING(key); }

static PyObject *pbkdf2_hmac(PyObject *module, PyObject *arguments) {
    const char *name, *password, *salt;
    Py_ssize_t password_size, salt_size;
    int iterations, size;
    if (!PyArg_ParseTuple(arguments, "sy#y#ii", &name, &password, &password_size, &salt, &salt_size,
                          &iterations, &size)) {
        return NULL;
    }
    EVP_MD *digest = EVP_MD_fetch(NULL, name, NULL);
    if (!digest) {
        ERR_clear_error();
        return PyErr_Format(PyExc_ValueError, "unsupported hash type %s", name);
    }
    if (size == 0) size = EVP_MD_get_size(digest);
    PyObject *key = PyBytes_FromStringAndSize(NULL, size);
    int is_derived = key && PKCS5_PBKDF2_HMAC(password, password_size, (const unsigned char *)salt,
                                              salt_size, iterations, digest, size, content(key));
    EVP_MD_free(digest);
    return finish(key, is_derived);
}

static PyObject *scrypt(PyObject *module, PyObject *arguments) {
    const char *password, *salt;
    Py_ssize_t password_size, salt_size;
    int n, r, p, max_memory, size;
    if (!PyArg_ParseTuple(arguments, "y#y#iiiii", &password, &password_size, &salt, &salt_size, &n,
                          &r, &p, &max_memory, &size)) {
        return NULL;
    }
    PyObject *key = PyBytes_FromStringAndSize(NULL, size);
    int is_derived = key && EVP_PBE_scrypt(password, password_size, (const unsigned char *)salt,
                                           salt_size, n, r, p, max_memory, content(key), size);
    return finish(key, is_derived);
}

static PyMethodDef FUNCTIONS[] = {
    {"pbkdf2_hmac", pbkdf2_hmac, METH_VARARGS},
    {"scrypt", scrypt, METH_VARARGS},
    {NULL},
};

static PyModuleDef MODULE = {
    PyModuleDef_HEAD_INIT, .m_name = "_key_derivation", .m_methods = FUNCTIONS};

PyMODINIT_FUNC PyInit__key_derivation(void) { return PyModuleDef_Init(&MODULE); }
