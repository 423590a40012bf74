#include "cli/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/console.h"

/* The shell's statuses. */
enum {
    CANNOT_RUN = 126,
    NOT_FOUND = 127,
    BY_SIGNAL = 128
};

static int report_failure(const char *command) {
    int cause = errno;
    cli_error("cannot run %s: %s", command, strerror(cause));
    return cause == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

/* A terminal signals its whole foreground group, child included; but a hang-up goes to the session's leader.
 */
static bool child_has_it_too(const siginfo_t *info) {
    return info->si_code == SI_KERNEL && info->si_signo != SIGALRM &&
           !(info->si_signo == SIGHUP && getsid(0) == getpid());
}

static void await_end(cli_child *child, const sigset_t *handled) {
    int status = 0;
    siginfo_t info;
    while (waitpid(child->pid, &status, WNOHANG) == 0)
        if (sigwaitinfo(handled, &info) > 0 && info.si_signo != SIGCHLD && !child_has_it_too(&info))
            kill(child->pid, info.si_signo);
    child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->exit_code = child->signal ? BY_SIGNAL + child->signal : WEXITSTATUS(status);
}

cli_child cli_run_child(char **command) {
    sigset_t handled, before;
    struct sigaction inherited;
    pid_t self = getpid();
    /* Job control must go on stopping this process. */
    sigfillset(&handled);
    sigdelset(&handled, SIGTSTP);
    sigdelset(&handled, SIGTTIN);
    sigdelset(&handled, SIGTTOU);
    sigprocmask(SIG_BLOCK, &handled, &before);
    /* If SIGCHLD came to us ignored, there would be no status to wait for. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    cli_child child = {.pid = fork()};
    if (child.pid == 0) {
        /* SIGKILL cannot be passed on, so the kernel does it. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != self)
            raise(SIGKILL);
        sigaction(SIGCHLD, &inherited, NULL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(command[0], command);
        _exit(report_failure(command[0]));
    }
    if (child.pid < 0)
        child.exit_code = report_failure(command[0]);
    else
        await_end(&child, &handled);
    return child;
}

int cli_end_like(const cli_child *child) {
    if (child->signal) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, child->signal);
        /* A core file of ours would replace the child's. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(child->signal, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(child->signal);
    }
    return child->exit_code;
}
