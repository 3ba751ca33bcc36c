/* The builder holds all the rules of simplification, so this pass only gives it another look. */
#include "ir/rewrite.h"
#include "passes/cleanup.h"

void simplify_function(IrModule *module, IrFunction *function)
{
    prune_function(module, function);
    ir_rewrite_function(module, function, NULL, NULL);
    prune_function(module, function);
}

void simplify_module(IrModule *module)
{
    prune_module(module);
    for (size_t i = 0; i < module->functions.count; i++)
        ir_rewrite_function(module, module->functions.items[i], NULL, NULL);
    prune_module(module);
}
