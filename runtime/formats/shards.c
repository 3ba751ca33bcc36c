/* shards.c: a checkpoint in several safetensors files, opened by its index (`model.safetensors.index.json`).
 *
 * Every shard is opened and checked at once. Its arrays then become the index's own, and are read where they
 * lie. */
#include "formats/json.h"

#include <string.h>

#define WEIGHT_MAP "weight_map"

/* It is in no table of formats: a file is found to be an index while it is opened as JSON. */
static const Format sharded_format = {
    .name = "sharded safetensors", .open = faber_json_open_text, .reader = &faber_array_reader};

bool faber_is_shard_index(json_t *root)
{
    json_t *map = json_object_get(root, WEIGHT_MAP);
    return json_is_string(json_object_iter_value(json_object_iter(map)));
}

/* By its spelling. A link may lead anywhere, as those of Hugging Face's cache do. */
static bool stays_in_folder(const char *name)
{
    for (const char *part = name; (part = strstr(part, "..")); part++)
        if ((part == name || part[-1] == '/') && (!part[2] || part[2] == '/'))
            return false;
    return *name != '/';
}

static bool open_shard(DataFile *file, const FaberText *name)
{
    Excerpt shown = faber_excerpt_text(name);
    if (!stays_in_folder(name->bytes))
        return FAIL(&file->problem, "its shard `%s` is outside the index's folder", shown.text);
    const char *slash = strrchr(file->path->bytes, '/');
    FaberText *path =
        faber_text_append(faber_text_new(file->path->bytes, slash ? slash + 1 - file->path->bytes : 0), name);
    FaberFile *handle = faber_data_file_new(path, false);
    faber_release(path);
    file->shards = faber_list_append(file->shards, (const void *)&handle, sizeof(void *), true);
    DataFile *shard = faber_data_file(handle);
    shard->source = file->source;
    shard->is_shard = true;
    if (faber_data_file_open(shard) && shard->format != &faber_safetensors_format)
        faber_problem_set(&shard->problem, "expected safetensors, found %s", shard->format->name);
    shard->input.problem = &file->problem;
    return !shard->problem.cause[0] ||
           FAIL(&file->problem, "its shard `%s`: %s", shown.text, shard->problem.cause);
}

static const DataFile *shard_at(const DataFile *file, int64_t position)
{
    return faber_data_file(((FaberFile **)file->shards->data)[position]);
}

static bool adopt(DataFile *file, const DataFile *shard, int64_t position)
{
    Stored stored = ((const Stored *)shard->items->data)[position];
    stored.input = &shard->input;
    if (stored.text)
        faber_retain(stored.text);
    return faber_data_file_add(file, faber_data_file_name(shard, position), &stored);
}

/* `opened` has the place of each shard's name in `file->shards`. */
static bool add_tensor(DataFile *file, FaberTable **opened, const FaberText *name, FaberText *shard_name)
{
    int64_t place = 0;
    faber_table_insert_text(*opened, shard_name, opened, &place);
    if (place == file->shards->length && !open_shard(file, shard_name))
        return false;
    int64_t position = faber_table_find_text(shard_at(file, place)->positions, name);
    if (position >= 0)
        return adopt(file, shard_at(file, place), position);
    faber_data_file_blame(file, name);
    return FAIL(&file->problem, "the index puts it in `%s`, which does not have it",
                faber_excerpt_text(shard_name).text);
}

/* Text fields, and the other names of tied weights. */
static void add_metadata(DataFile *file, const DataFile *shard)
{
    for (int64_t i = 0; i < shard->names->length; i++)
        if (((const Stored *)shard->items->data)[i].text &&
            faber_table_find_text(file->positions, faber_data_file_name(shard, i)) < 0)
            adopt(file, shard, i);
}

bool faber_open_shards(DataFile *file, json_t *index)
{
    if (file->is_shard)
        return FAIL(&file->problem, "expected safetensors, found an index");
    json_t *map = json_object_get(index, WEIGHT_MAP);
    FaberTable *opened = &faber_empty_table;
    const char *key;
    json_t *value;
    json_object_foreach (map, key, value) {
        if (json_string_length(value) == 0) {
            faber_problem_set(&file->problem, "its `" WEIGHT_MAP "` names no file for `%s`",
                              faber_excerpt(key, (int64_t)strlen(key)).text);
            break;
        }
        FaberText *name = faber_text_new(key, (int64_t)strlen(key));
        FaberText *shard_name = faber_text_new(json_string_value(value), (int64_t)json_string_length(value));
        bool is_added = add_tensor(file, &opened, name, shard_name);
        faber_release(name);
        faber_release(shard_name);
        if (!is_added)
            break;
    }
    faber_release(opened);
    for (int64_t i = 0; i < file->shards->length && !file->problem.cause[0]; i++)
        add_metadata(file, shard_at(file, i));
    faber_release(file->state);
    file->state = NULL;
    file->format = &sharded_format;
    return !file->problem.cause[0];
}
