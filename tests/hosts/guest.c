/* Usage: guest LIBJVM CLASS_PATH SCENARIO [OPTION]
 * A host with hooks and signal handlers of its own, which checks that the VM respects them. */
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vibejvm.h>

static JavaVM *vm;
static JNIEnv *env;
static pthread_key_t attached;

static jint JNICALL on_print(FILE *stream, const char *format, va_list arguments) {
    printf(stream == stdout ? "[out] " : "[err] ");
    return vprintf(format, arguments);
}

static void JNICALL on_exit_hook(jint status) { printf("exit hook %d\n", status); }

static void JNICALL on_abort(void) {
    puts("abort hook");
    _exit(9);
}

static void on_signal(int signal) {
    const char *text = signal == SIGSEGV ? "host's SIGSEGV\n" : "host's SIGQUIT\n";
    if (write(1, text, strlen(text)) < 0) _exit(2);
}

static void call(const char *method) {
    jclass class = (*env)->FindClass(env, "Guest");
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, method, "()V"));
}

static int count_handlers(void) {
    int count = 0;
    struct sigaction action;
    for (int signal = 1; signal < 32; signal++) count += !sigaction(signal, NULL, &action) && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    return count;
}

static void detach(void *unused) { printf("detached in a destructor: %d\n", (*vm)->DetachCurrentThread(vm)); }

static void *attach(void *unused) {
    JNIEnv *own;
    (*vm)->AttachCurrentThread(vm, (void **) &own, NULL);
    pthread_setspecific(attached, own);
    return NULL;
}

static void *borrow_env(void *unused) { return (*env)->FindClass(env, "Guest"); }

static void on_thread(void *(*body)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    pthread_join(thread, NULL);
}

/* Each is an error that -Xcheck:jni must name. */
static void misuse(const char *what) {
    jclass class = (*env)->FindClass(env, "Guest");
    jstring string = (*env)->NewStringUTF(env, "text");
    if (!strcmp(what, "deleted")) {
        (*env)->DeleteLocalRef(env, string);
        (*env)->GetStringLength(env, string);
    }
    if (!strcmp(what, "array")) (*env)->GetArrayLength(env, string);
    if (!strcmp(what, "field")) (*env)->GetStaticIntField(env, class, (*env)->GetStaticFieldID(env, class, "wide", "J"));
    if (!strcmp(what, "method")) (*env)->CallVoidMethod(env, string, (*env)->GetMethodID(env, class, "own", "()V"));
    if (!strcmp(what, "thread")) on_thread(borrow_env);
    if (!strcmp(what, "pending")) {
        (*env)->FindClass(env, "NoSuchClass");
        (*env)->GetStringLength(env, string);
        (*env)->ExceptionClear(env);
    }
}

int main(int count, char **arguments) {
    void *library = count >= 4 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!library) return 2;
    setvbuf(stdout, NULL, _IONBF, 0);
    const char *scenario = arguments[3];
    char class_path[4096];
    snprintf(class_path, sizeof class_path, "-Djava.class.path=%s", arguments[2]);
    JavaVMOption options[] = {
        {"vfprintf", (void *) on_print}, {"exit", (void *) on_exit_hook}, {"abort", (void *) on_abort},
        {class_path, NULL}, {arguments[4], NULL},
    };
    JavaVMInitArgs init = {JNI_VERSION_24, count, options, JNI_FALSE};
    jint (*create)(JavaVM **, void **, void *) = dlsym(library, "JNI_CreateJavaVM");
    if (!strcmp(scenario, "signals")) signal(SIGQUIT, on_signal);
    if (create(&vm, (void **) &env, &init) != JNI_OK) {
        printf("refused by VibeJVM %s: %s\n", vibejvm_version(library), vibejvm_last_error(library));
        return 0;
    }

    if (!strcmp(scenario, "exit")) call("exit");
    else if (!strcmp(scenario, "fatal")) (*env)->FatalError(env, "on purpose");
    else if (!strcmp(scenario, "handlers")) printf("handlers: %d\n", count_handlers());
    else if (!strcmp(scenario, "signals")) {
        signal(SIGSEGV, on_signal);
        call("fail");
        raise(SIGQUIT);
    } else if (!strcmp(scenario, "destructor")) {
        pthread_key_create(&attached, detach);
        on_thread(attach);
    } else misuse(scenario);
    printf("destroyed: %d\n", (*vm)->DestroyJavaVM(vm));
    printf("handlers left: %d\n", count_handlers());
    return 0;
}
