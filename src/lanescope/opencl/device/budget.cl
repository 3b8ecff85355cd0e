// The step budget, which every probe but the log has.

__LS_INLINE void __ls_start_budget(__private __ls_state *state) {
    __global __ls_control *control = state->control;
    // Once one work-item has spent its budget, those yet to start give up at their first loop.
    uint gives_up = !state->lane && *(volatile __global uint *)&control->spent_site;
#if __LS_GROUP_LOOPS
    if (!control->is_idle) {
        volatile __global uint *vote = (__global uint *)(control + 1) + __ls_group_number();
        if (!*vote) atomic_cmpxchg(vote, 0u, 1u + gives_up);
        gives_up = *vote == 2;
    }
#endif
    state->steps = state->rounds = gives_up ? 0 : control->budget;
}

__LS_PROBE void __ls_report_spent(
    __global __ls_control *control, uint site, ulong x, ulong y, ulong z) {
    volatile __global uint *first = (__global uint *)&control->spent_site;
    if (!*first && !atomic_cmpxchg(first, 0u, site + 1)) {
        control->spent_item[0] = x;
        control->spent_item[1] = y;
        control->spent_item[2] = z;
    }
}

__LS_INLINE void __ls_run_out_steps(__private __ls_state *state, uint site) {
    __ls_report_spent(state->control, site, __LS_ID_OF(state, 0), __LS_ID_OF(state, 1),
                      __LS_ID_OF(state, 2));
    __ls_break_trace(state->lane, __LS_SPENT, site);
}

__LS_INLINE void __ls_run_out_rounds(__private __ls_state *state, uint site) {
    __ls_run_out_steps(state, site);
}

#define __LS_PRINT(work) (void)0
#define __LS_PASSED(site) (void)0
