// WASI's headers lack this, and the engine has it. libxml2 reads every file through it.
int dup(int descriptor);
