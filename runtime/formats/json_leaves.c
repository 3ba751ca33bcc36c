/* json_leaves.c: the JSON reader, which follows a leaf's path through objects and arrays.
 *
 * A key may hold dots itself, so `a.b` is sought both as one key and as two. */
#include "formats/json.h"
#include "text/decimal.h"
#include "values/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    json_t *found;
    int matches;
    /* The furthest that a path got with no next step: the value there, and the bytes that led to it. */
    json_t *dead_end;
    int64_t followed;
} Lookup;

static const char *kind_of(const json_t *value)
{
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_STRING] = "text",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number",  [JSON_TRUE] = "`true`",
        [JSON_FALSE] = "`false`",    [JSON_NULL] = "`null`"};
    return kinds[json_typeof(value)];
}

static json_t *member_of(const json_t *value, char *begin, char *end)
{
    if (json_is_array(value))
        return json_array_get(value, (size_t)faber_path_index(begin, end));
    char after = *end;
    *end = '\0';
    json_t *member = json_object_get(value, begin);
    *end = after;
    return member;
}

static void follow(Lookup *lookup, json_t *value, char *path, int64_t followed)
{
    bool has_step = false;
    for (char *end = path + followed;; end++) {
        end += strcspn(end, ".");
        json_t *member = member_of(value, path + followed, end);
        has_step |= member != NULL;
        if (!*end) {
            lookup->found = member ? member : lookup->found;
            lookup->matches += member != NULL;
            break;
        }
        if (member)
            follow(lookup, member, path, end + 1 - path);
    }
    if (!has_step && followed >= lookup->followed) {
        lookup->dead_end = value;
        lookup->followed = followed;
    }
}

/* Records a problem if the path fits twice, or leads into a value that cannot have such a part. */
static Lookup look_up(DataFile *file, const FaberText *name)
{
    json_t *root = faber_foreign_context(file->state);
    if (name->size == 0)
        return (Lookup){.found = root};
    Lookup lookup = {.found = NULL};
    char *path = memcpy(faber_workspace_acquire(name->size + 1), name->bytes, (size_t)name->size + 1);
    follow(&lookup, root, path, 0);
    faber_workspace_release(path);
    if (lookup.matches > 1)
        faber_problem_set(&file->problem, "two values have that path, since a key has a dot in it");
    if (lookup.found || json_is_object(lookup.dead_end))
        return lookup;
    bool is_item = faber_path_leading_index(name->bytes + lookup.followed) >= 0;
    if (!is_item || !json_is_array(lookup.dead_end))
        faber_problem_set(&file->problem, "expected %s around it, found %s",
                          is_item ? "an array" : "an object", kind_of(lookup.dead_end));
    return lookup;
}

static void refuse_missing(DataFile *file, const FaberText *name, Lookup lookup)
{
    if (json_is_array(lookup.dead_end)) {
        faber_problem_set(&file->problem, "it is missing; the array's length is %zu",
                          json_array_size(lookup.dead_end));
        return;
    }
    FaberList *keys = &faber_empty_list;
    for (void *each = json_object_iter(lookup.dead_end); each;
         each = json_object_iter_next(lookup.dead_end, each)) {
        const char *bytes = json_object_iter_key(each);
        FaberText *key = faber_text_new(bytes, (int64_t)strlen(bytes));
        keys = faber_list_append(keys, (const void *)&key, sizeof(void *), true);
    }
    FaberText *rest = faber_text_new(name->bytes + lookup.followed, name->size - lookup.followed);
    faber_problem_set(&file->problem, "it is missing; the keys there are %s",
                      faber_name_list(keys, rest).text);
    faber_release(rest);
    faber_release(keys);
}

/* NULL, with a problem, if there is none. */
static json_t *require(DataFile *file, const FaberText *name)
{
    Lookup lookup = look_up(file, name);
    if (!lookup.found)
        refuse_missing(file, name, lookup);
    return file->problem.cause[0] ? NULL : lookup.found;
}

static int folded(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Whether `key` is the first part of `path` but for case and the marks between words. */
static bool is_respelling(const char *key, const char *path)
{
    for (;; key++, path++) {
        key += strspn(key, "_- ");
        path += strspn(path, "_- ");
        if (!*key || folded(*key) != folded(*path))
            return !*key && (!*path || *path == '.');
    }
}

static bool is_some_field(const DataFile *file, const char *key)
{
    size_t size = strlen(key);
    for (int64_t i = 0; i < file->fields->length; i++) {
        const char *name = ((const Field *)file->fields->data)[i].name->bytes;
        for (const char *part = name; *part && (part = strstr(part, key)); part++)
            if ((part == name || part[-1] == '.') && (!part[size] || part[size] == '.'))
                return true;
    }
    return false;
}

/* Whether the file says nothing of a path that was not found. It may still have keys such as `path.x`. And
 * `learningRate` must not leave `learning_rate` to its default in silence. */
static bool is_unmentioned(DataFile *file, const FaberText *name, Lookup lookup)
{
    const char *rest = name->bytes + lookup.followed;
    size_t size = strlen(rest);
    for (void *each = json_object_iter(lookup.dead_end); each;
         each = json_object_iter_next(lookup.dead_end, each)) {
        const char *key = json_object_iter_key(each);
        if (strncmp(key, rest, size) == 0 && key[size] == '.')
            return false;
        if (is_respelling(key, rest) && !is_some_field(file, key))
            return FAIL(&file->problem,
                        "it is missing, but there is a key `%s`; spell the two alike, or name the key with "
                        "`@ stored`",
                        faber_excerpt(key, (int64_t)strlen(key)).text);
    }
    return true;
}

static bool leaves_out(DataFile *file, const FaberText *name)
{
    Lookup lookup = look_up(file, name);
    return !lookup.found && is_unmentioned(file, name, lookup);
}

static bool has(DataFile *file, const FaberText *name, LeafKind kind)
{
    Lookup lookup = look_up(file, name);
    return lookup.found ? !json_is_null(lookup.found)
                        : !is_unmentioned(file, name, lookup) && kind == LEAF_OTHER;
}

/* An object whose keys are all numbers is a list too, as `id2label` is in Hugging Face's configurations. */
static bool is_numbered(json_t *object)
{
    for (void *each = json_object_iter(object); each; each = json_object_iter_next(object, each)) {
        const char *key = json_object_iter_key(each);
        if (faber_path_index(key, key + strlen(key)) < 0)
            return false;
    }
    return json_is_object(object);
}

static int64_t list_length(DataFile *file, const FaberText *name)
{
    json_t *value = require(file, name);
    if (json_is_array(value))
        return (int64_t)json_array_size(value);
    if (is_numbered(value))
        return (int64_t)json_object_size(value);
    if (value)
        faber_problem_set(&file->problem, "expected an array, found %s", kind_of(value));
    return -1;
}

static FaberText *read_text(DataFile *file, const FaberText *name)
{
    const json_t *value = require(file, name);
    if (json_is_string(value))
        return faber_text_new(json_string_value(value), (int64_t)json_string_length(value));
    if (value)
        faber_problem_set(&file->problem, "expected text, found %s", kind_of(value));
    return NULL;
}

/* A walk over the nested arrays of a tensor. */
typedef struct {
    Problem *problem;
    FaberElement element;
    int rank;
    int64_t shape[FABER_MAX_RANK], index[FABER_MAX_RANK];
    char *next; /* where the next element goes; NULL on the walk that only checks the lengths */
} Walk;

/* " at [1, 2]", or nothing for the whole value. */
static NameList place_of(const Walk *walk, int depth)
{
    NameList place = {""};
    if (depth > 0)
        snprintf(place.text, sizeof place.text, " at %s", faber_shape_text(depth, walk->index).text);
    return place;
}

/* JSON has one kind of number, so any is rounded to a float. One that was parsed as a float is an integer
 * only while every integer is a float too. */
static bool convert_number(const json_t *value, FaberElement element, void *place)
{
    int64_t integer = json_integer_value(value);
    double real = json_number_value(value);
    if (faber_element_is_float(element))
        return faber_convert(place, element, &real, FABER_F64, 1);
    return json_is_integer(value) ? faber_convert(place, element, &integer, FABER_I64, 1)
                                  : fabs(real) < 0x1p53 && faber_convert(place, element, &real, FABER_F64, 1);
}

static bool read_element(Walk *walk, const json_t *value)
{
    const char *wanted = faber_element_name(walk->element);
    char *place = walk->next;
    walk->next += faber_element_size(walk->element);
    if (walk->element == FABER_BOOL && json_is_boolean(value)) {
        *place = json_is_true(value);
        return true;
    }
    if (!json_is_number(value))
        return FAIL(walk->problem, "expected %s%s, found %s", wanted, place_of(walk, walk->rank).text,
                    kind_of(value));
    if (convert_number(value, walk->element, place))
        return true;
    char digits[DECIMAL_CAPACITY];
    int size = json_is_integer(value)
                   ? faber_decimal_write(digits, FABER_I64, &(int64_t){json_integer_value(value)}, 0)
                   : faber_decimal_write(digits, FABER_F64, &(double){json_real_value(value)}, 0);
    return FAIL(walk->problem, "expected %s%s, found %s, which does not convert to it exactly", wanted,
                place_of(walk, walk->rank).text, faber_excerpt(digits, size).text);
}

static bool walk_arrays(Walk *walk, const json_t *value, int depth)
{
    if (depth == walk->rank)
        return !walk->next || read_element(walk, value);
    if (!json_is_array(value))
        return FAIL(walk->problem, "expected an array%s, found %s", place_of(walk, depth).text,
                    kind_of(value));
    if ((int64_t)json_array_size(value) != walk->shape[depth])
        return FAIL(walk->problem, "the array%s has the length %zu, but the first has %" PRId64,
                    place_of(walk, depth).text, json_array_size(value), walk->shape[depth]);
    for (int64_t *i = &walk->index[depth]; *i < walk->shape[depth]; ++*i)
        if (!walk_arrays(walk, json_array_get(value, (size_t)*i), depth + 1))
            return false;
    walk->index[depth] = 0;
    return true;
}

/* The shape by the first item of each array. Below an empty one, it is whatever was asked for. */
static bool find_shape(const json_t *value, const Request *request, Walk *walk)
{
    int64_t rank = 0;
    for (; json_is_array(value); value = json_array_get(value, 0), rank++)
        if (rank < FABER_MAX_RANK)
            walk->shape[rank] = (int64_t)json_array_size(value);
    for (; !value && rank < request->rank; rank++)
        walk->shape[rank] = request->shape[rank] == ANY_SIZE ? 0 : request->shape[rank];
    /* For what is no array at all, the walk has the plainer message. */
    return rank == 0 || faber_request_check_shape(request, rank, walk->shape, walk->problem);
}

static FaberTensor *read_tensor(DataFile *file, const Request *request)
{
    const json_t *value = require(file, request->name);
    Walk walk = {.problem = &file->problem, .element = request->element, .rank = request->rank};
    if (!value || !find_shape(value, request, &walk) || !walk_arrays(&walk, value, 0))
        return NULL;
    FaberTensor *tensor = faber_tensor_new(walk.element, walk.rank, walk.shape);
    walk.next = tensor->data;
    if (walk_arrays(&walk, value, 0))
        return tensor;
    faber_release(tensor);
    return NULL;
}

const Reader faber_json_reader = {.has = has,
                                  .list_length = list_length,
                                  .tensor = read_tensor,
                                  .text = read_text,
                                  .leaves_out = leaves_out};
