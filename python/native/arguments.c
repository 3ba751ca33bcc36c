/* From Python's objects to words. Only the plainest form of each type is taken here; anything else goes
 * through `Type.coerce`, which gives that form or raises.
 *
 *   scalar  its bits            text      the address and the size of its UTF-8
 *   enum    its position        tensor    the address of its elements, then its shape
 *   list    its length, items   nullable  0, or 1 and the value */
#include "native.h"

#include <string.h>

typedef enum Outcome { FAILED, TAKEN, UNFIT } Outcome;

static Outcome take_integer(FaberElement element, PyObject *value, FaberLeaf *leaf)
{
    if (!PyLong_CheckExact(value))
        return UNFIT;
    leaf->integer =
        element == FABER_U64 ? (int64_t)PyLong_AsUnsignedLongLong(value) : PyLong_AsLongLong(value);
    if (leaf->integer == -1 && PyErr_Occurred()) {
        PyErr_Clear();
        return UNFIT;
    }
    int64_t bits = 8 * faber_element_size(element);
    if (bits == 64)
        return TAKEN;
    int64_t least = element >= FABER_U8 ? 0 : -((int64_t)1 << (bits - 1));
    return leaf->integer >= least && leaf->integer < least + ((int64_t)1 << bits) ? TAKEN : UNFIT;
}

static Outcome take_scalar(FaberElement element, PyObject *value, FaberLeaf *leaf)
{
    if (element == FABER_BOOL) {
        leaf->integer = value == Py_True;
        return PyBool_Check(value) ? TAKEN : UNFIT;
    }
    if (element < FABER_F16)
        return take_integer(element, value, leaf);
    if (!PyFloat_Check(value))
        return UNFIT;
    double real = PyFloat_AsDouble(value);
    if (element == FABER_F64)
        memcpy(leaf, &real, sizeof real);
    else if (element == FABER_F32)
        leaf->integer = (FaberFloatBits){.value = (float)real}.bits;
    else
        leaf->integer = element == FABER_F16 ? faber_f64_to_f16(real) : faber_f64_to_bf16(real);
    return TAKEN;
}

static bool has_element(const Py_buffer *view, FaberElement element)
{
    const char *letters = element == FABER_BOOL                          ? "?"
                          : element < FABER_U8                           ? "bhilq"
                          : element < FABER_F16 || element == FABER_BF16 ? "BHILQ"
                                                                         : "efd";
    const char *format = view->format ? view->format + strspn(view->format, "@=<") : "B";
    return view->itemsize == faber_element_size(element) && format[0] && !format[1] &&
           strchr(letters, format[0]) && (!view->len || (uintptr_t)view->buf % (size_t)view->itemsize == 0);
}

/* NULL with an exception set. */
static Py_buffer *hold_view(Arguments *arguments, PyObject *value)
{
    Py_buffer *view = PyMem_Calloc(1, sizeof *view);
    if (view)
        words_add(&arguments->views, POINTER(view));
    if (!view || arguments->views.is_short) {
        PyMem_Free(view);
        PyErr_NoMemory();
        return NULL;
    }
    return PyObject_GetBuffer(value, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) ? NULL : view;
}

static Outcome take_tensor(Arguments *arguments, const Node *node, PyObject *value)
{
    const Py_buffer *view = hold_view(arguments, value);
    if (!view)
        PyErr_Clear();
    if (!view || view->ndim != node->rank || !has_element(view, node->element))
        return UNFIT;
    words_add(&arguments->words, POINTER(view->buf));
    words_add(&arguments->key, WORD(node->id));
    for (int axis = 0; axis < node->rank; axis++) {
        words_add(&arguments->words, WORD(view->shape[axis]));
        words_add(&arguments->key, WORD(view->shape[axis]));
    }
    return TAKEN;
}

static Outcome take_text(Arguments *arguments, PyObject *value)
{
    if (!PyUnicode_Check(value))
        return UNFIT;
    PyObject *bytes = PyUnicode_AsUTF8String(value);
    const Py_buffer *view = bytes ? hold_view(arguments, bytes) : NULL;
    Py_XDECREF(bytes);
    if (!view)
        return FAILED;
    words_add(&arguments->words, POINTER(view->buf));
    words_add(&arguments->words, WORD(view->len));
    return TAKEN;
}

static Outcome take_items(Arguments *arguments, const Node *node, PyObject *value)
{
    if (!PyTuple_Check(value) && !PyList_Check(value))
        return UNFIT;
    PyObject *items = PySequence_Tuple(value); /* coercing an item runs code that might change a list */
    if (!items)
        return FAILED;
    Py_ssize_t count = PyTuple_Size(items);
    Outcome outcome = node->kind == LIST || count == node->member_count ? TAKEN : UNFIT;
    if (node->kind == LIST)
        words_add(&arguments->words, WORD(count));
    for (Py_ssize_t i = 0; outcome == TAKEN && i < count; i++)
        if (!arguments_add(arguments, &node->members[node->kind == LIST ? 0 : i], PyTuple_GetItem(items, i)))
            outcome = FAILED;
    Py_DECREF(items);
    return outcome;
}

static Outcome take_parts(Arguments *arguments, const Node *node, PyObject *value)
{
    PyObject *parts = PyObject_CallMethod(node->description, "split", "(O)", value);
    Outcome outcome = parts ? take_items(arguments, node, parts) : FAILED;
    Py_XDECREF(parts);
    return outcome;
}

static Outcome take_fields(Arguments *arguments, const Node *node, PyObject *value)
{
    if (!PyDict_CheckExact(value) || PyDict_Size(value) != node->member_count)
        return UNFIT;
    for (Py_ssize_t i = 0; i < node->member_count; i++)
        if (!PyDict_GetItem(value, PyTuple_GetItem(node->names, i)))
            return UNFIT;
    for (Py_ssize_t i = 0; i < node->member_count; i++) {
        PyObject *field = PyObject_GetItem(value, PyTuple_GetItem(node->names, i));
        bool is_taken = field && arguments_add(arguments, &node->members[i], field);
        Py_XDECREF(field);
        if (!is_taken)
            return FAILED;
    }
    return TAKEN;
}

static Outcome take(Arguments *arguments, const Node *node, PyObject *value)
{
    FaberLeaf word = {0};
    switch (node->kind) {
    case VOID: return value == Py_None ? TAKEN : UNFIT;
    case TENSOR: return take_tensor(arguments, node, value);
    case TEXT: return take_text(arguments, value);
    case LIST:
    case TUPLE: return take_items(arguments, node, value);
    case PARTS: return take_parts(arguments, node, value);
    case RECORD: return take_fields(arguments, node, value);
    case NULLABLE:
        words_add(&arguments->words, WORD(value != Py_None));
        return value == Py_None || arguments_add(arguments, &node->members[1], value) ? TAKEN : FAILED;
    case ENUM:
        word.integer = PyUnicode_Check(value) ? PySequence_Index(node->names, value) : -1;
        PyErr_Clear();
        if (word.integer < 0)
            return UNFIT;
        break;
    case SCALAR:
        if (take_scalar(node->element, value, &word) == UNFIT)
            return UNFIT;
        if (node->id) {
            words_add(&arguments->key, WORD(node->id));
            words_add(&arguments->key, word);
        }
        break;
    }
    words_add(&arguments->words, word);
    return TAKEN;
}

bool arguments_add(Arguments *arguments, const Node *node, PyObject *value)
{
    Outcome outcome = take(arguments, node, value);
    if (outcome == UNFIT) {
        PyObject *plain = PyObject_CallMethod(node->description, "coerce", "(O)", value);
        outcome = plain ? take(arguments, node, plain) : FAILED;
        Py_XDECREF(plain);
    }
    if (outcome == UNFIT)
        PyErr_Format(PyExc_TypeError, "cannot pass a %R to Faber", (PyObject *)Py_TYPE(value));
    if (outcome == TAKEN && (arguments->words.is_short || arguments->key.is_short))
        return PyErr_NoMemory();
    return outcome == TAKEN;
}

void arguments_clear(Arguments *arguments)
{
    for (size_t i = 0; i < arguments->views.count; i++) {
        PyBuffer_Release(arguments->views.items[i].object);
        PyMem_Free(arguments->views.items[i].object);
    }
    free(arguments->views.items);
    free(arguments->words.items);
    free(arguments->key.items);
}
