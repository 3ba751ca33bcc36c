/* format.h: what a file format provides, and the open file that it works on. Private to the runtime. */
#ifndef FABER_FORMATS_FORMAT_H
#define FABER_FORMATS_FORMAT_H

#include "files/input.h"
#include "files/output.h"
#include "formats/contents.h"
#include "formats/convert.h"

enum { ANY_SIZE = -1, FORMAT_HEAD_SIZE = 16 };

/* The name under which a format with names keeps a value whose path is empty. */
#define WHOLE_VALUE_NAME "value"

/* How the bytes of one stored array are to be read. */
typedef struct {
    char type_name[32]; /* as the file spells it */
    enum { HOLDS_UNKNOWN, HOLDS_NUMBERS, HOLDS_UTF32 } holds;
    FaberElement element;
    const Float8 *float8; /* if not NULL, each element is a byte, which widens to an f32 */
    int64_t characters;   /* in each element of UTF-32 */
    bool is_complex;      /* each element is two of `element`: its real part, then its imaginary part */
    bool is_big_endian, is_column_major;
    int64_t rank; /* may be over FABER_MAX_RANK, and then `shape` is partial */
    int64_t shape[FABER_MAX_RANK];
} Layout;

static inline int64_t faber_layout_element_size(const Layout *layout)
{
    return layout->float8 ? 1 : faber_element_size(layout->element) * (layout->is_complex ? 2 : 1);
}

/* An array or a piece of text in a file that is read. */
typedef struct {
    Region region;
    Layout layout;      /* unless the format has `read_layout` */
    FaberText *text;    /* or NULL */
    const Input *input; /* of the shard that holds it, or NULL for the file's own */
} Stored;

/* A tensor (a scalar has rank 0) or text that is to be saved. */
typedef struct {
    FaberTensor *tensor;
    FaberTensor *imaginary; /* of complex numbers, whose real parts are `tensor`; else NULL */
    FaberText *text;
    bool is_list_length; /* the tensor has the shape [length, 0] */
} Leaf;

typedef struct {
    const FaberText *name;
    FaberElement element;
    int rank;
    const int64_t *shape; /* may hold ANY_SIZE */
    /* Where the imaginary parts go if the array has any, or NULL if complex numbers are to be refused. */
    FaberTensor **imaginary;
} Request;

/* A column that the value would have in a table. */
typedef struct {
    FaberText *name;
    LeafKind kind;
} Field;

/* `io.Options`, checked. A character that is not given is 0. */
typedef struct {
    char separator, decimal;
    int64_t skip;
    enum { HEADER_UNKNOWN = -1, HEADER_ABSENT, HEADER_PRESENT } header;
    char encoding[64];
} TableOptions;

typedef union {
    double real;
    int64_t integer;
} WideNumber;

typedef struct DataFile DataFile;

/* Finds and reads leaves. These record a problem whenever they give NULL or -1. */
typedef struct {
    bool (*has)(DataFile *file, const FaberText *name, LeafKind kind);
    int64_t (*list_length)(DataFile *file, const FaberText *name);
    FaberTensor *(*tensor)(DataFile *file, const Request *request);
    FaberText *(*text)(DataFile *file, const FaberText *name);
    /* Whether the file leaves this field to its default. NULL if the format must hold every field. */
    bool (*leaves_out)(DataFile *file, const FaberText *name);
    /* Appends a FaberEntry for each thing in the file. NULL for JSON, which is a tree. */
    void (*describe)(DataFile *file, FaberList **entries);
} Reader;

typedef struct {
    const char *name;
    const char *extension;
    /* `head` is the first FORMAT_HEAD_SIZE bytes, after any gunzipping, padded with zeros. */
    bool (*recognise)(const uint8_t *head, int64_t size);
    /* Lists the file's arrays. NULL if the whole file is one array with no name. */
    bool (*open)(DataFile *file);
    /* Reads the header that comes before an array's elements. May be NULL. */
    bool (*read_layout)(Stream *stream, Layout *layout);
    const Reader *reader;
    /* Refuses what the format cannot hold by recording a problem. May be NULL. */
    void (*write)(DataFile *file, Output *output);
} Format;

struct DataFile {
    FaberText *path;
    Problem problem;
    FaberText *field; /* that the problem is about, or NULL */
    const Format *format;
    bool is_saving;
    FaberList *names;      /* of text, in the file's order */
    FaberTable *positions; /* from a name to its place in `names` */
    FaberList *items;      /* a Stored, or when saving a Leaf, for each name */
    FaberList *fields;     /* of Field */
    TableOptions options;
    FaberFileSource source; /* with no `read`, the disk */
    Input input;
    bool is_shard;
    FaberList *shards;      /* of open files, if this is their index */
    const Reader *pictures; /* once faber_file_expect_picture has linked the decoders */
    FaberObject *state;     /* the format's own */
    void *fetched;          /* the tensor or text that waits to be taken */
    FaberTensor *imaginary; /* and what waits behind it, if the numbers are complex */
    WideNumber number;      /* or the number, from a table's cell */
};

/* The table of formats, in the order in which they are tried. A safetensors file starts with a length, which
 * can look like another's mark, but none of those has its brace. Text has no mark at all. */
#define EACH_FORMAT(ROW) \
    ROW(faber_npy_format) \
    ROW(faber_safetensors_format) \
    ROW(faber_npz_format) \
    ROW(faber_idx_format) \
    ROW(faber_png_format) \
    ROW(faber_jpeg_format) \
    ROW(faber_wav_format) \
    ROW(faber_json_format) \
    ROW(faber_csv_format) \
    ROW(faber_tsv_format)

#define DECLARE_FORMAT(name) extern const Format name;
EACH_FORMAT(DECLARE_FORMAT)
#undef DECLARE_FORMAT

/* The reader of formats whose `items` are Stored arrays. */
extern const Reader faber_array_reader;

/* NULL if there is none. An extension may be followed by `.gz`. */
const Format *faber_format_of_bytes(const uint8_t *head, int64_t size);
const Format *faber_format_of_path(const FaberText *path, bool *gzipped);
/* "a, b or c": the names of the formats, or the extensions of those that can be saved. */
NameList faber_format_choices(bool is_saving);

FaberFile *faber_data_file_new(FaberText *path, bool is_saving);
DataFile *faber_data_file(const FaberFile *handle);
/* Reads `path` from `source`, finds its format, and has that open it. */
bool faber_data_file_open(DataFile *file);
/* Makes the input UTF-8 text in memory, unless it is a stand-in for the real file. */
bool faber_data_file_decode(DataFile *file);
/* Borrows `name`, and copies a Stored or a Leaf, whose references pass to the file. A second use of a
 * name is a problem. */
bool faber_data_file_add(DataFile *file, FaberText *name, const void *item);
/* Says which field the next problem is about. */
void faber_data_file_blame(DataFile *file, const FaberText *name);

static inline FaberText *faber_data_file_name(const DataFile *file, int64_t position)
{
    return ((FaberText **)file->names->data)[position];
}

static inline const Leaf *faber_data_file_leaf(const DataFile *file, int64_t position)
{
    return (const Leaf *)file->items->data + position;
}

static inline void faber_entry_add(FaberList **entries, const FaberEntry *entry)
{
    *entries = faber_list_append(*entries, entry, sizeof *entry, false);
}

/* The elements of a leaf's tensor as files hold them, with the parts of complex numbers side by side. */
FaberTensor *faber_leaf_elements(const Leaf *leaf);

/* Whether `name` is `path` or lies below it. */
bool faber_path_covers(const FaberText *path, const FaberText *name);
/* The list index that begin‥end spells, or -1. */
int64_t faber_path_index(const char *begin, const char *end);
/* The same for the part of `path` before its first dot. */
int64_t faber_path_leading_index(const char *path);

/* Fails, showing both shapes, unless the one found is what was requested. */
bool faber_request_check_shape(const Request *request, int64_t rank, const int64_t *shape, Problem *problem);

#endif
