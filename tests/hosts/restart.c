/* Usage: restart LIBJVM CLASS_PATH ROUNDS
 * Creates and destroys a VM again and again, and prints what the process holds after each round. */
#include <dirent.h>
#include <jni.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <vibejvm.h>

static void *library;

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = -2;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static long resident_kilobytes(void) {
    long size = 0, resident = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (fscanf(file, "%ld %ld", &size, &resident) != 2) exit(2);
    fclose(file);
    return resident * (sysconf(_SC_PAGESIZE) / 1024);
}

static long allocated_kilobytes(void) {
    struct mallinfo2 usage = mallinfo2();
    return (long) (usage.uordblks + usage.hblkhd) / 1024;
}

/* Runs Restarted.METHOD(round) on a new VM that has one more option, or says why there is none. */
static int run(const char *class_path, const char *option, const char *method, int round) {
    jint (*create)(JavaVM **, void **, void *) = dlsym(library, "JNI_CreateJavaVM");
    char path_option[4096];
    snprintf(path_option, sizeof path_option, "-Djava.class.path=%s", class_path);
    JavaVMOption options[] = {{path_option, NULL}, {(char *) option, NULL}};
    JavaVMInitArgs arguments = {JNI_VERSION_24, 2, options, JNI_FALSE};
    JavaVM *vm;
    JNIEnv *env;
    if (create(&vm, (void **) &env, &arguments) != JNI_OK) {
        printf("refused: %s\n", vibejvm_last_error(library));
        return 0;
    }
    jclass class = (*env)->FindClass(env, "Restarted");
    if (class) (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, method, "(I)V"), round);
    if ((*env)->ExceptionCheck(env)) {
        (*env)->ExceptionDescribe(env);
        exit(1);
    }
    return (*vm)->DestroyJavaVM(vm) == JNI_OK;
}

int main(int count, char **arguments) {
    if (count != 4 || !(library = dlopen(arguments[1], RTLD_NOW))) return 2;
    const char *class_path = arguments[2];
    setvbuf(stdout, NULL, _IONBF, 0);

    run(class_path, "-XX:+NoSuchFlag", "work", 0);
    run(class_path, "--add-modules=no.such.module", "work", 0);
    for (int round = 1; round <= atoi(arguments[3]); round++) {
        char option[32];
        snprintf(option, sizeof option, "-Dround=%d", round);
        if (!run(class_path, option, "work", round)) return 1;
        /* The last threads have let go of the VM, but may not have left the kernel's list. */
        for (int wait = 0; wait < 100 && count_entries("/proc/self/task") > 1; wait++) usleep(1000);
        printf("round %d threads %d files %d kilobytes %ld allocated %ld\n", round, count_entries("/proc/self/task"),
               count_entries("/proc/self/fd"), resident_kilobytes(), allocated_kilobytes());
    }

    /* A daemon that reads standard input stands in the way until there is something to read. */
    int input[2];
    if (pipe(input) || dup2(input[0], 0) < 0 || !run(class_path, "-Dround=0", "read", 0)) return 1;
    run(class_path, "-Dround=0", "work", 0);
    close(input[1]);
    for (int wait = 0; wait < 1000 && count_entries("/proc/self/task") > 1; wait++) usleep(1000);
    printf("after the read: %d\n", run(class_path, "-Dround=0", "work", 0));
    return 0;
}
