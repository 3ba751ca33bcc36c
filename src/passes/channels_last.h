/* Keeps the tensors between convolutions with their channels last, where the program cannot see them.
 *
 *     %s: f32[1, 1, 64, 9, 9] = convolve %x, %v        %s: f32[1, 9, 9, 1, 64] = convolve <1> %x, %v
 *     %r: f32[1, 64, 9, 9] = relu(reshape %s)     →    %r: f32[1, 9, 9, 64] = relu(reshape %s)
 *     %y = convolve (reshape %r), %w                   %y = convolve (permute (reshape %r)), %w
 *
 * Tiles have channels in their lanes, so they then transpose neither what they read nor what they write.
 *
 * The result of a convolution and all that elementwise ops, pooling, padding and joining make of it form a
 * *family*, which changes as a whole or not at all. So no copy is ever added: a convolution at the edge of a
 * family reads one order and writes the other. */
#ifndef FABER_PASSES_CHANNELS_LAST_H
#define FABER_PASSES_CHANNELS_LAST_H

#include "ir/ir.h"

void channels_last_module(IrModule *module);

#endif
