#include "check/names/advice.h"

#include <string.h>

#include "check/names/report.h"
#include "check/values/union.h"

static bool is_operator(Checker *checker, const char *name, TreeOperator operation)
{
    return !strcmp(name, spell_operator(checker, operation));
}

void advise_on_operands(Checker *checker, const char *name, const Type *first, const Type *last)
{
    if (first->form == FORM_NULLABLE || last->form == FORM_NULLABLE)
        suggest_null_test(checker);
    else if (is_operator(checker, name, TREE_BIT_XOR))
        report_help(checker, MESSAGE(MESSAGE_SYNTAX_USE_POWER));
    else if (is_operator(checker, name, TREE_EQUAL))
        report_help(checker, MESSAGE(MESSAGE_COMPARE_BY_ELEMENT));
    else if (first->kind == TYPE_LIST && last->kind == TYPE_TENSOR)
        report_help(checker, MESSAGE(MESSAGE_CONVERT_LEFT, spell_type(checker, last)));
    else if (first->kind == TYPE_TENSOR && last->kind == TYPE_LIST)
        report_help(checker, MESSAGE(MESSAGE_CONVERT_RIGHT, spell_type(checker, first)));
}

bool advise_on_chain(Checker *checker, const char *name, const Type *left)
{
    bool is_chain =
        left->kind == TYPE_BOOL &&
        (is_operator(checker, name, TREE_LESS) || is_operator(checker, name, TREE_LESS_EQUAL) ||
         is_operator(checker, name, TREE_GREATER) || is_operator(checker, name, TREE_GREATER_EQUAL));
    if (is_chain)
        report_help(checker, MESSAGE(MESSAGE_COMPARISONS_DO_NOT_CHAIN, spell_keyword(checker, KEYWORD_AND)));
    return is_chain;
}

void advise_on_quotient(Checker *checker, const Size *count)
{
    for (size_t i = 0; count->term_count == 1 && i < count->terms[0].degree; i++) {
        const Symbol *factor = count->terms[0].factors[i];
        if (factor->kind == SYMBOL_QUOTIENT) {
            report_help(checker, MESSAGE(MESSAGE_WRITE_A_PRODUCT, spell_size(checker, factor->dividend),
                                         spell_size(checker, factor->divisor)));
            return;
        }
    }
}
