/*
 * Creates a VM with the options on its command line, and calls Java.
 *
 *   cc host.c -o host $(pkg-config --define-variable=jdk="$JAVA_HOME" --cflags --libs vibejvm)
 */
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <vibejvm.h>

int main(int argc, char **argv) {
    JavaVMOption *options = calloc(argc, sizeof *options);
    if (!options) return 1;
    for (int i = 1; i < argc; i++) options[i - 1].optionString = argv[i];
    JavaVMInitArgs arguments = {.version = JNI_VERSION_24, .nOptions = argc - 1, .options = options};

    JavaVM *vm;
    JNIEnv *env;
    jint status = JNI_CreateJavaVM(&vm, (void **)&env, &arguments);
    free(options);
    if (status != JNI_OK) {
        fprintf(stderr, "No VM: %s\n", VibeJVM_GetLastError());
        return 1;
    }

    jclass math = (*env)->FindClass(env, "java/lang/Math");
    jmethodID hypot = (*env)->GetStaticMethodID(env, math, "hypot", "(DD)D");
    double length = (*env)->CallStaticDoubleMethod(env, math, hypot, 3.0, 4.0);
    printf("VibeJVM %s says that hypot(3, 4) is %g\n", VibeJVM_GetVersion(), length);
    return (*vm)->DestroyJavaVM(vm) != JNI_OK;
}
