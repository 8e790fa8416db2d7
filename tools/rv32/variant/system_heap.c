// Stands for ESP-IDF's heap, from which the Python heap grows and in which machine code is kept
// once the memory that holds only code is full. It is a counter, so it never fragments.
// Until `system_heap.start` it is empty, and machine code is free.

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "py/gc.h"
#include "py/runtime.h"
#include "shared/runtime/gchelper.h"
#include "system_heap.h"

#define HEADER_BYTES 16 // before an area, to hold its size
// These two are fitted to release 0.2.0 on the official ESP32 image, as those in sockets.c are.
#define FUNCTION_COST 12 // what a kernel takes on that chip, beyond the size of its RV32 code
#define PASSING_COST 1774 // what the radio takes now and then for its own traffic

static bool started, code_in_python_heap;
static int free_bytes, least_free_bytes, code_only_bytes, code_bytes, most_live_bytes;

void system_heap_charge(int bytes) {
    free_bytes -= bytes;
    least_free_bytes = MIN(least_free_bytes, free_bytes - PASSING_COST);
}

size_t gc_get_max_new_split(void) {
    return MAX(0, free_bytes);
}

void *system_heap_take(size_t bytes) {
    char *header = malloc(HEADER_BYTES + bytes);
    *(size_t *)header = bytes;
    system_heap_charge(bytes);
    return header + HEADER_BYTES;
}

void system_heap_give_back(void *area) {
    char *header = (char *)area - HEADER_BYTES;
    free_bytes += *(size_t *)header;
    free(header);
}

// As on a chip, machine code is first read into the Python heap.
void mp_unix_alloc_exec(size_t bytes, void **code, size_t *allocated) {
    *code = m_new(byte, bytes);
    *allocated = bytes;
}

void mp_unix_free_exec(void *code, size_t bytes) {
    m_del(byte, code, bytes);
}

// The copy that runs is never freed. Where a chip runs the original instead, that is kept too.
void *system_heap_commit_code(void *code, size_t bytes) {
    int cost = bytes + FUNCTION_COST;
    if (started) {
        if (code_in_python_heap) {
            mp_obj_t kept[] = {MP_OBJ_FROM_PTR(code), MP_STATE_VM(kept_code)};
            MP_STATE_VM(kept_code) = mp_obj_new_tuple(2, kept);
        } else if (cost <= code_only_bytes) {
            code_only_bytes -= cost;
        } else if (cost > free_bytes) {
            m_malloc_fail(bytes);
        } else {
            system_heap_charge(cost);
        }
        code_bytes += cost;
    }
    void *copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memcpy(copy, code, bytes);
}
MP_REGISTER_ROOT_POINTER(mp_obj_t kept_code);

void gc_collect(void) {
    gc_collect_start();
    gc_helper_collect_regs_and_stack();
    gc_collect_end();
    gc_info_t heap;
    gc_info(&heap);
    most_live_bytes = MAX(most_live_bytes, (int)heap.used);
}

// start(free_bytes, code_only_bytes, code_in_python_heap)
static mp_obj_t start(mp_obj_t bytes, mp_obj_t for_code, mp_obj_t in_python_heap) {
    started = true;
    free_bytes = least_free_bytes = mp_obj_get_int(bytes);
    code_only_bytes = mp_obj_get_int(for_code);
    code_in_python_heap = mp_obj_is_true(in_python_heap);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_3(start_obj, start);

// figures() gives the most that was live after a collection, the machine code, and the free system heap: now and least.
static mp_obj_t figures(void) {
    int bytes[] = {most_live_bytes, code_bytes, MAX(0, free_bytes), MAX(0, least_free_bytes)};
    mp_obj_t list = mp_obj_new_list(0, NULL);
    for (size_t at = 0; at < MP_ARRAY_SIZE(bytes); at++) {
        mp_obj_list_append(list, mp_obj_new_int(bytes[at]));
    }
    return list;
}
static MP_DEFINE_CONST_FUN_OBJ_0(figures_obj, figures);

static const mp_rom_map_elem_t members[] = {
    {MP_ROM_QSTR(MP_QSTR_start), MP_ROM_PTR(&start_obj)},
    {MP_ROM_QSTR(MP_QSTR_figures), MP_ROM_PTR(&figures_obj)},
    {MP_ROM_QSTR(MP_QSTR_set_round_trip), MP_ROM_PTR(&sockets_set_round_trip_obj)},
    {MP_ROM_QSTR(MP_QSTR_pass_time), MP_ROM_PTR(&sockets_pass_time_obj)},
};
static MP_DEFINE_CONST_DICT(globals, members);
const mp_obj_module_t system_heap_module = {.base = {&mp_type_module}, .globals = (mp_obj_dict_t *)&globals};
MP_REGISTER_MODULE(MP_QSTR_system_heap, system_heap_module);
