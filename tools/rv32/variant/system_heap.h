// What sockets.c needs of system_heap.c, and the other way round.
#include "py/obj.h"

void system_heap_charge(int bytes); // below zero, it gives them back
MP_DECLARE_CONST_FUN_OBJ_1(sockets_set_round_trip_obj);
MP_DECLARE_CONST_FUN_OBJ_1(sockets_pass_time_obj);
