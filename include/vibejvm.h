/* VibeJVM's additions to the invocation API. Everything else is in the JDK's jni.h. */
#ifndef VIBEJVM_H
#define VIBEJVM_H

#include <dlfcn.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* VibeJVM's own version, such as "0.1.0". */
const char *VibeJVM_GetVersion(void);

/* Why the last call of JNI_CreateJavaVM failed, or NULL if it did not. The text lasts until the next call. */
const char *VibeJVM_GetLastError(void);

/*
 * A host that must also run on HotSpot cannot link to the functions above, and calls these instead.
 * `library` is what dlopen gave for the VM, or NULL if the host is linked against it.
 */
static inline const char *vibejvm_ask(void *library, const char *function) {
    void *scope = library ? library : dlopen(NULL, RTLD_LAZY);
    union { void *symbol; const char *(*call)(void); } found;
    found.symbol = scope ? dlsym(scope, function) : NULL;
    if (scope && !library) dlclose(scope);
    return found.symbol ? found.call() : NULL;
}

/* NULL unless the library is VibeJVM. */
static inline const char *vibejvm_version(void *library) { return vibejvm_ask(library, "VibeJVM_GetVersion"); }

/* NULL unless the library is VibeJVM and its last creation failed. */
static inline const char *vibejvm_last_error(void *library) { return vibejvm_ask(library, "VibeJVM_GetLastError"); }

#ifdef __cplusplus
}
#endif

#endif
