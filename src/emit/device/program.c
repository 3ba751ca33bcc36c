/* A device program's C file as a whole: its code for a device and for the CPU, its kernels, and `main`. */
#include <string.h>

#include "emit/device/printer.h"

DeviceProgram emit_device_code(IrModule *for_device, IrModule *for_cpu, bool takes_small, CPieces *pieces)
{
    Arena *arena = for_device->arena;
    DeviceCode code = {.takes_small = takes_small, .types = {.arena = arena}, .kernels = {.arena = arena}};
    Unit *unit = emit_unit_create(for_device, pieces);
    if (for_cpu) {
        /* A function's number is what makes its name unique. */
        for (size_t i = 0; i < for_device->functions.count; i++)
            for_device->functions.items[i]->id += for_cpu->function_count;
        for_device->function_count += for_cpu->function_count;
        emit_functions(unit, for_cpu);
    }
    Dialect host_dialect = emit_program_dialect;
    host_dialect.op = emit_host_op;
    host_dialect.carry_on = emit_host_step;
    unit->dialect = &host_dialect;
    unit->device = &code;
    emit_functions(unit, for_device);

    Buffer entries = {.arena = arena}, host = {.arena = arena};
    bool is_hosted = for_device->target.is_hosted;
    if (is_hosted) {
        emit_hosted_entry(&entries, unit, for_device->entry, "static void run_on_device");
        if (for_cpu)
            emit_hosted_entry(&entries, unit, for_cpu->entry, "static void run_on_cpu");
    } else {
        emit_entry(&entries, "run_on_cpu", for_cpu);
        emit_entry(&entries, "run_on_device", for_device);
    }
    emit_unit(&host, unit, "#include \"devices/device.h\"\n", buffer_text(&entries));
    /* After a check has failed, only the kernel with its ticket goes on: see runtime/devices/checks.c. */
    buffer_format(&code.types, "#define GOES_ON(status, ticket) %s\n",
                  code.has_checks ? "((status) == 0 || (status) == (ticket))" : "true");
    return (DeviceProgram){
        .host = buffer_text(&host),
        .kernels = code.kernel_count
                       ? arena_format(arena, "%s%s", buffer_text(&code.types), buffer_text(&code.kernels))
                       : "",
        .is_hosted = is_hosted,
        .is_profiled = for_device->is_profiled,
        .has_cpu_code = for_cpu != NULL,
        .uses_f64 = code.uses_f64,
        .has_half_tiles = code.has_half_tiles,
        .f64_place = code.f64_place};
}

static void print_text_field(Buffer *out, const char *name, const char *text)
{
    if (!text)
        return;
    buffer_format(out, "    .%s = \"\"", name);
    while (*text) {
        size_t length = strcspn(text, "\n");
        buffer_format(out, "\n        %s%s", emit_quoted(out->arena, text, length),
                      text[length] ? " \"\\n\"" : "");
        text += length + (text[length] != 0);
    }
    buffer_append_text(out, ",\n");
}

void emit_device_program(Buffer *out, const DeviceProgram *program)
{
    buffer_append_text(out, program->host);
    buffer_append_text(out, "\nstatic FaberDeviceProgram device_program = {\n");
    print_text_field(out, "backend", program->backend);
    print_text_field(out, "kernels", program->kernels);
    print_text_field(out, "cuda", program->cuda);
    print_text_field(out, "metal", program->metal);
    print_text_field(out, "opencl", program->opencl);
    print_text_field(out, "ptx", program->ptx);
    print_text_field(out, "tensor_core_ptx", program->tensor_core_ptx);
    print_text_field(out, "f64_site",
                     program->uses_f64 ? span_describe(out->arena, program->f64_place) : NULL);
    buffer_format(out, "    .has_cpu_code = %d,\n    .names_device = %d,\n    .is_profiled = %d,\n};\n",
                  program->has_cpu_code, program->names_device, program->is_profiled);
    if (program->is_hosted) {
        buffer_format(out,
                      "\nvoid faber_hosted_entry(const FaberLeaf *arguments, FaberLeaf *results)\n{\n"
                      "    if (faber_device_enter(&device_program)) {\n"
                      "        run_on_device(arguments, results);\n"
                      "        faber_device_leave();\n"
                      "    }%s\n}\n",
                      program->has_cpu_code ? " else {\n        run_on_cpu(arguments, results);\n    }" : "");
        return;
    }
    buffer_append_text(
        out, "\nstatic void run_entry(void)\n{\n"
             "    if (faber_device_start(&device_program)) {\n"
             "        run_on_device();\n"
             "        faber_device_stop();\n"
             "    } else {\n"
             "        run_on_cpu();\n"
             "    }\n}\n\n"
             "int main(int argc, char **argv)\n{\n    return faber_main(argc, argv, run_entry);\n}\n");
}
