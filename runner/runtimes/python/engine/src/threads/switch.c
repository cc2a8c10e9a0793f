// Moves between the component model's threads. The host gives each a stack for WebAssembly's own
// frames. C's stack is in memory, behind one pointer that all of them share, so it is moved here.

#define BUILT_IN(name) __attribute__((import_module("$root"), import_name(name)))

BUILT_IN("[thread-index]") int thread_index(void);
BUILT_IN("[thread-new-indirect-v0]") int thread_new(void (*start)(void *), void *argument);
BUILT_IN("[thread-suspend-then-resume]") int thread_suspend_then_resume(int index);

__asm__(".globaltype __stack_pointer, i32\n");
#define GET_STACK(to) __asm__ volatile("global.get __stack_pointer\nlocal.set %0" : "=r"(to))
#define SET_STACK(from) __asm__ volatile("local.get %0\nglobal.set __stack_pointer" ::"r"(from))

// In scheduler.rs. It never returns.
void run_host_thread(void);

static void start(void *stack_top) {
    SET_STACK(stack_top);
    run_host_thread();
}

int current_host_thread(void) {
    return thread_index();
}

// It does not run until it is switched to.
int new_host_thread(void *stack_top) {
    return thread_new(start, stack_top);
}

// Returns when another thread switches back.
void switch_to_host_thread(int index) {
    void *stack;
    GET_STACK(stack);
    thread_suspend_then_resume(index);
    SET_STACK(stack);
}
