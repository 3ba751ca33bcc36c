/* Reads a `Type` of _interface.py, and lays out its leaves as src/lower/layout.h does. */
#include "native.h"

static long integer_attribute(PyObject *description, const char *name)
{
    PyObject *value = PyErr_Occurred() ? NULL : PyObject_GetAttrString(description, name);
    long number = value ? PyLong_AsLong(value) : 0;
    Py_XDECREF(value);
    return number;
}

static bool read_members(Node *node, PyObject *members)
{
    Py_ssize_t count = PyTuple_Size(members);
    if (count < 0)
        return false;
    node->members = PyMem_Calloc((size_t)count, sizeof(Node));
    if (!node->members)
        return PyErr_NoMemory();
    for (; node->member_count < count; node->leaf_count += node->members[node->member_count - 1].leaf_count) {
        Py_ssize_t i = node->member_count++;
        if (!node_read(&node->members[i], PyTuple_GetItem(members, i)))
            return false;
    }
    return true;
}

static bool lay_out(Node *node)
{
    bool is_tagged = node->kind == NULLABLE || node->kind == ENUM;
    bool is_single = node->kind == SCALAR || node->kind == TENSOR || node->kind == TEXT;
    node->leaf_count += is_tagged || is_single || (node->kind == LIST && !node->leaf_count);
    node->leaf_sizes = PyMem_Calloc((size_t)node->leaf_count, 1);
    node->item = PyMem_Calloc(node->kind == LIST ? (size_t)node->leaf_count : 0, sizeof(FaberLeaf));
    if (!node->leaf_sizes || !node->item)
        return PyErr_NoMemory();
    uint8_t *size = node->leaf_sizes;
    if (is_tagged || node->kind == SCALAR)
        *size++ = (uint8_t)faber_element_size(is_tagged ? FABER_I64 : node->element);
    for (Py_ssize_t i = 0; node->kind != LIST && i < node->member_count; i++)
        for (Py_ssize_t j = 0; j < node->members[i].leaf_count; j++)
            *size++ = node->members[i].leaf_sizes[j];
    return true;
}

bool node_read(Node *node, PyObject *description)
{
    node->description = Py_NewRef(description);
    node->kind = (Kind)integer_attribute(description, "kind_number");
    node->element = (FaberElement)integer_attribute(description, "element_number");
    node->rank = (int)integer_attribute(description, "rank");
    node->id = integer_attribute(description, "id");
    node->names = PyErr_Occurred() ? NULL : PyObject_GetAttrString(description, "names");
    PyObject *members = node->names ? PyObject_GetAttrString(description, "members") : NULL;
    bool is_read = members && read_members(node, members) && lay_out(node);
    Py_XDECREF(members);
    return is_read;
}

void node_clear(Node *node)
{
    for (Py_ssize_t i = 0; i < node->member_count; i++)
        node_clear(&node->members[i]);
    Py_XDECREF(node->description);
    Py_XDECREF(node->names);
    PyMem_Free(node->members);
    PyMem_Free(node->leaf_sizes);
    PyMem_Free(node->item);
}
