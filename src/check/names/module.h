/* Loading files, and entering their declarations in namespaces. Nothing is checked until it is asked for. */
#ifndef FABER_CHECK_NAMES_MODULE_H
#define FABER_CHECK_NAMES_MODULE_H

#include "check/checker.h"

/* Also loads all that it imports. */
Module *module_load(Checker *checker, LoadedFile loaded);
/* NULL if the loader has reported an error. */
Module *module_import(Checker *checker, const TreeFile *importer, const char *path, Span span);
void module_load_prelude(Checker *checker);

/* Whether the statement is a function, a named type or an import. */
bool module_is_declaration(const TreeStatement *statement);
/* Enters the declarations among `statements`, of the present frame's module. */
void module_declare(Checker *checker, Namespace *space, const TreeStatements *statements);

/* Lets each interface know the classes here that implement it. */
void module_prepare_types(Checker *checker, const Namespace *space);
Declaration *module_new_declaration(Checker *checker, TreeStatementKind kind, TreeName name);

/* The declaration of a top-level binding. */
Declaration *module_global(Checker *checker, const TreeStatement *statement);
/* Fills its `initializer`, once. */
void module_check_global(Checker *checker, Declaration *global);

#endif
