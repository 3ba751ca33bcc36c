#include "check/upstream/markers.h"

#include "check/model/build.h"
#include "check/model/type_table.h"
#include "check/names/report.h"
#include "check/names/scope.h"

void markers_refuse_mut(Checker *checker, const TreeExpression *argument)
{
    if (argument && argument->marker == TERM_MUT)
        report_error(checker, argument->span,
                     MESSAGE(MESSAGE_MARKER_IS_EXTRA, locale_spell_term(report_locale(checker), TERM_MUT)));
}

static const TreeField *field_at(const Expression *place)
{
    const Type *whole = place->kind == EXPRESSION_FIELD ? place->operands.items[0]->type : NULL;
    bool is_declared = whole && whole->form == FORM_CLASS && place->member < whole->declaration->fields.count;
    return is_declared ? whole->declaration->fields.items[place->member].tree : NULL;
}

bool markers_allow_change(Checker *checker, const Expression *place)
{
    const Slot *root = place_root(place);
    if (!root || !root->is_view)
        return true;
    report_error(
        checker, place->span,
        MESSAGE(MESSAGE_WRITES_THROUGH_VIEW, root->variable.name, spell_keyword(checker, KEYWORD_REF)));
    return false;
}

bool markers_allow_assignment(Checker *checker, Expression *place)
{
    place = expression_core(place);
    while (place->kind == EXPRESSION_RETYPE)
        place = place->operands.items[0];
    const TreeField *field = in_library(checker) ? NULL : field_at(place);
    if (field && field->is_fixed) {
        report_error(checker, place->span, MESSAGE(MESSAGE_WRITES_FIXED_FIELD, field->name.name->text));
        report_label(checker, field->name.span, MESSAGE(MESSAGE_DECLARED_HERE, field->name.name->text));
        return false;
    }
    return place->kind == EXPRESSION_VARIABLE || markers_allow_change(checker, place);
}
