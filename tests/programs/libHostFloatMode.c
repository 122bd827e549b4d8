#include <jni.h>
#include <stdint.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#define FLUSH_AND_ROUND_UP 0xc000
static uint64_t mode(void) { return _mm_getcsr() & ~0x3f; }
static void set_mode(uint64_t bits) { _mm_setcsr(bits); }
#else
#define FLUSH_AND_ROUND_UP 0x1400000
static uint64_t mode(void) { return __builtin_aarch64_get_fpcr(); }
static void set_mode(uint64_t bits) { __builtin_aarch64_set_fpcr(bits); }
#endif

/* As a library built with -ffast-math does. */
__attribute__((constructor)) static void on_load(void) { set_mode(mode() | FLUSH_AND_ROUND_UP); }

/* Calls back in an unusual mode, by the pointer if there is one, and tells whether the mode survived. */
JNIEXPORT jboolean Java_HostFloatMode_callBack(JNIEnv *env, jclass class, jlong pointer) {
    uint64_t usual = mode();
    set_mode(usual | FLUSH_AND_ROUND_UP);
    if (pointer) {
        ((void (*)(void)) pointer)();
    } else {
        (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "compute", "()V"));
    }
    jboolean survived = mode() == (usual | FLUSH_AND_ROUND_UP);
    set_mode(usual);
    return survived;
}
