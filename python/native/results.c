/* From words to Python's objects. A tensor becomes a NumPy array over the runtime's own memory. */
#include "native.h"

#include <string.h>

/* The base of such an array. */
typedef struct Elements {
    PyObject base;
    FaberTensor *tensor;
    Py_ssize_t shape[FABER_MAX_RANK], strides[FABER_MAX_RANK];
} Elements;

static PyObject *elements_type, *as_array;

static int elements_lend(PyObject *self, Py_buffer *view, int flags)
{
    /* NumPy's `int64` is a `long`, and compares unequal to `longlong` in places. */
    static const char formats[][2] = {"?", "b", "h", "i", "l", "B", "H", "I", "L", "e", "H", "f", "d"};
    _Static_assert(sizeof(long) == sizeof(int64_t), "`l` is 64 bits");
    Elements *elements = (Elements *)self;
    const FaberTensor *tensor = elements->tensor;
    if (PyBuffer_FillInfo(view, self, tensor->data, tensor->count * tensor->element_size, 0, flags))
        return -1;
    if ((flags & PyBUF_RECORDS_RO) == PyBUF_RECORDS_RO) {
        view->format = (char *)formats[tensor->element];
        view->itemsize = tensor->element_size;
        view->ndim = tensor->rank;
        view->shape = elements->shape;
        view->strides = elements->strides;
    }
    return 0;
}

static void elements_free(PyObject *self)
{
    release_when_possible(((Elements *)self)->tensor);
    instance_free(self);
}

bool results_prepare(void)
{
    static PyType_Slot slots[] = {{Py_bf_getbuffer, elements_lend}, {Py_tp_dealloc, elements_free}, {0}};
    static PyType_Spec specification = {"faber._native.Elements", sizeof(Elements), 0,
                                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    PyObject *numpy = PyImport_ImportModule("numpy");
    as_array = numpy ? PyObject_GetAttrString(numpy, "asarray") : NULL;
    Py_XDECREF(numpy);
    elements_type = as_array ? PyType_FromSpec(&specification) : NULL;
    return elements_type;
}

static PyObject *take_tensor(FaberLeaf *value)
{
    Elements *elements = (Elements *)PyType_GenericAlloc((PyTypeObject *)elements_type, 0);
    if (!elements)
        return NULL;
    const FaberTensor *tensor = elements->tensor = value->object;
    value->object = NULL;
    Py_ssize_t stride = tensor->element_size;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        elements->shape[axis] = tensor->shape[axis];
        elements->strides[axis] = stride;
        stride *= tensor->shape[axis];
    }
    PyObject *array = PyObject_CallFunctionObjArgs(as_array, elements, NULL);
    Py_DECREF(elements);
    return array;
}

static PyObject *take_scalar(FaberElement element, FaberLeaf leaf)
{
    int64_t bits = leaf.integer;
    double real;
    switch (element) {
    case FABER_BOOL: return PyBool_FromLong((uint8_t)bits);
    case FABER_I8: return PyLong_FromLong((int8_t)bits);
    case FABER_I16: return PyLong_FromLong((int16_t)bits);
    case FABER_I32: return PyLong_FromLong((int32_t)bits);
    case FABER_I64: return PyLong_FromLongLong(bits);
    case FABER_U8: return PyLong_FromLong((uint8_t)bits);
    case FABER_U16: return PyLong_FromLong((uint16_t)bits);
    case FABER_U32: return PyLong_FromUnsignedLong((uint32_t)bits);
    case FABER_U64: return PyLong_FromUnsignedLongLong((uint64_t)bits);
    case FABER_F16: return PyFloat_FromDouble(faber_f16_to_f32((uint16_t)bits));
    case FABER_BF16: return PyFloat_FromDouble(faber_bf16_to_f32((uint16_t)bits));
    case FABER_F32: return PyFloat_FromDouble((FaberFloatBits){.bits = (uint32_t)bits}.value);
    case FABER_F64: break;
    }
    memcpy(&real, &leaf, sizeof real);
    return PyFloat_FromDouble(real);
}

static FaberLeaf next_word(Results *results)
{
    return results->words.items[results->next_word++];
}

static PyObject *take_items(Results *results, const Node *node)
{
    bool is_list = node->kind == LIST;
    Py_ssize_t count = is_list ? next_word(results).integer : node->member_count;
    PyObject *items = (is_list ? PyList_New : PyTuple_New)(count);
    for (Py_ssize_t i = 0; items && i < count; i++) {
        PyObject *item = results_take(results, &node->members[is_list ? 0 : i]);
        if (!item || (is_list ? PyList_SetItem : PyTuple_SetItem)(items, i, item))
            Py_CLEAR(items);
    }
    return items;
}

static PyObject *take_parts(Results *results, const Node *node)
{
    PyObject *parts = take_items(results, node);
    PyObject *joined = parts ? PyObject_CallMethod(node->description, "join", "(O)", parts) : NULL;
    Py_XDECREF(parts);
    return joined;
}

static PyObject *take_fields(Results *results, const Node *node)
{
    PyObject *fields = PyDict_New();
    for (Py_ssize_t i = 0; fields && i < node->member_count; i++) {
        PyObject *field = results_take(results, &node->members[i]);
        if (!field || PyDict_SetItem(fields, PyTuple_GetItem(node->names, i), field))
            Py_CLEAR(fields);
        Py_XDECREF(field);
    }
    return fields;
}

PyObject *results_take(Results *results, const Node *node)
{
    switch (node->kind) {
    case SCALAR: return take_scalar(node->element, next_word(results));
    case TENSOR: return take_tensor(&results->values.items[results->next_value++]);
    case TEXT: {
        const FaberText *text = results->values.items[results->next_value++].object;
        return PyUnicode_FromStringAndSize(text->bytes, text->size);
    }
    case LIST:
    case TUPLE: return take_items(results, node);
    case PARTS: return take_parts(results, node);
    case RECORD: return take_fields(results, node);
    case NULLABLE: return results_take(results, &node->members[next_word(results).integer]);
    case ENUM: return Py_XNewRef(PyTuple_GetItem(node->names, next_word(results).integer));
    case VOID: break;
    }
    return Py_NewRef(Py_None);
}

void results_clear(Results *results)
{
    for (size_t i = 0; i < results->values.count; i++)
        release_when_possible(results->values.items[i].object);
    free(results->values.items);
    free(results->words.items);
}
