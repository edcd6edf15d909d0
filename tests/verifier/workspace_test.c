/* Each test runs in an overlay and in a copy, and for root also as an ordinary user. */
#include "common/base/text.h"
#include "common/os/clock.h"
#include "tests/support/unit.h"
#include "verifier/test/rig/workspace.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

ALL_TESTS("slow");

#define NOBODY 65534
/* Every name, mode, time and byte under the current folder. */
#define DESCRIBE "find . -printf '%p %y %m %l\\n' -type f -printf '%p %T@\\n' -exec cksum {} + | sort"

static struct arena arena;
static struct error err;
static struct workspace *workspace;
static const char *method, *top, *project;

static const char *run_process(struct process_spec *spec, const char *script)
{
    struct process_result result;
    const char *arguments[] = {"/bin/sh", "-ec", script, NULL};
    spec->arguments = arguments;
    assert_int_equal(process_run(spec, MINUTE, &arena, &result, &err), 0);
    spec->arguments = NULL;
    if (result.status != 0)
        fail_msg("%s\nexited %d: %s", script, result.status, result.output);
    return result.output;
}

/* Both return what the script printed. */
static const char *for_real(const char *script)
{
    return run_process(&(struct process_spec){.folder = project}, script);
}

static const char *within(const char *script)
{
    struct process_spec spec = {.folder = project};
    assert_int_equal(workspace_enter(workspace, &spec, &arena, &err), 0);
    return run_process(&spec, script);
}

static bool in_a_copy(void)
{
    return text_same(method, "copy");
}

/* Only an overlay that cannot be mounted at all is a reason to skip. */
static void open_workspace(void)
{
    if (workspace_open(project, &(struct strings){0}, &workspace, &err) == 0)
        return;
    if (!in_a_copy() && text_starts(err.message, "cannot mount an overlay"))
        skip();
    fail_msg("%s", err.message);
}

static const char *changes(void)
{
    struct strings paths = {0};
    for (int twice = 0; twice < 2; twice++)
        if (workspace_list_changes(workspace, &arena, &paths, &err) != 0)
            fail_msg("%s", err.message);
    return strings_join(&arena, &paths, " ");
}

static void reset(void)
{
    if (workspace_reset(workspace, &err) != 0)
        fail_msg("%s", err.message);
}

/* The script changes just these paths, only in the workspace, and a reset undoes that. */
static void check_private(const char *script, const char *expected)
{
    const char *describe_all = arena_printf(
        &arena, "cd %s; for d in repository outside; do (cd $d; %s); done | cksum", top, DESCRIBE);
    const char *describe_here =
        "(" DESCRIBE "; find -L . ../state -type f -exec cksum {} + | sort) | grep -v ' l ' | cksum";
    const char *real = for_real(describe_all), *seen = within(describe_here);
    for (int round = 0; round < 2; round++) {
        assert_string_equal(changes(), "");
        within(script);
        assert_string_equal(changes(), expected);
        assert_string_equal(for_real(describe_all), real);
        reset();
        assert_string_equal(within(describe_here), seen);
    }
}

static void check_told_of(const char *script, const char *name)
{
    struct strings paths = {0};
    open_workspace();
    within(script);
    assert_int_equal(workspace_list_changes(workspace, &arena, &paths, &err), -1);
    assert_non_null(strstr(err.message, "your real files were changed"));
    assert_non_null(strstr(err.message, name));
    workspace_close(workspace);
    workspace = NULL;
}

static int make_project(void **state)
{
    (void)state;
    top = mkdtemp(arena_text(&arena, "/tmp/lockstep-test-XXXXXX"));
    project = top;
    setenv("TMPDIR", "/tmp", 1);
    for_real("mkdir -p tmp home outside repository/.git repository/state repository/job/sub/deep\n"
             "echo 1 >outside/x; cd repository; echo 2 >state/x; cd job; echo 3 >a; echo 4 >b; echo 5 "
             ">sub/deep/c");
    project = path_join(&arena, top, "repository/job");
    setenv("TMPDIR", path_join(&arena, top, "tmp"), 1);
    setenv("HOME", path_join(&arena, top, "home"), 1);
    setenv("LOCKSTEP_WORKSPACE", method, 1);
    return 0;
}

/* Fails if the workspace left anything. */
static int remove_project(void **state)
{
    struct strings left = {0};
    (void)state;
    workspace_close(workspace);
    workspace = NULL;
    folder_list(&arena, path_join(&arena, top, "tmp"), &left);
    folder_remove(top);
    bool clean = !left.count && !file_exists(top);
    arena_free(&arena);
    return clean ? 0 : -1;
}

TEST(reading_changes_nothing)
{
    for_real("printf '#!/bin/sh\\necho ran' >tool; chmod +x tool; ln -s sub/deep near; ln -s nowhere/x "
             "broken; ln -s /dev/null void");
    open_workspace();
    assert_string_equal(within("cat a ../state/x ../../outside/x near/c void; ./tool"), "3\n2\n1\n5\nran");
    assert_string_equal(within("stat -c '%a %y' a sub"), for_real("stat -c '%a %y' a sub"));
    check_private(": <>a; echo >passing; rm passing", "");
}

TEST(every_kind_of_write_is_private)
{
    open_workspace();
    check_private("echo 9 >a; echo more >>b; sed -i s/5/6/ sub/deep/c", "a b sub/deep/c");
    check_private("mv a moved; rm b; mkdir -p new/empty; echo >new/file; ln -s a link",
                  "a b link moved new/empty new/file");
    check_private("touch a; chmod 600 b; chmod 700 sub", "a b sub");
    check_private("touch -r a .time; echo 7 >a; touch -r .time a; rm .time", "a");
    check_private("rm -r sub", "sub");
    check_private("mv sub other; echo 9 >other/deep/c", "other/deep/c sub");
    check_private("rm -r sub; mkdir -p sub/deep; echo >sub/new", "sub/deep/c sub/new");
    check_private("rm -r sub a; echo >sub; mkdir a; echo >a/file", "a/file sub");
    check_private("rm -r sub; ln -s ../../outside sub", "sub");
    check_private("echo 9 >../state/x; echo >../new", "../new ../state/x");
}

TEST(runs_share_the_files_and_workspaces_do_not)
{
    open_workspace();
    within("echo first >a");
    assert_string_equal(within("cat a"), "first");
    struct workspace *first = workspace;
    open_workspace();
    const char *seen = within("cat a");
    workspace_close(first);
    assert_string_equal(seen, "3");
}

TEST(a_file_behind_a_link_is_private)
{
    for_real(arena_printf(
        &arena,
        "ln -s %s/outside far; ln -s ../../outside/x file; ln -s $PWD/a own; ln -s ../state near\n"
        "ln -s ../../outside/later later; ln -s file chain",
        top));
    open_workspace();
    check_private("echo 9 >far/x; echo >far/new", "../../outside/new ../../outside/x");
    check_private("echo 9 >>chain; echo >later", "../../outside/later ../../outside/x");
    check_private("echo 9 >own; echo 9 >near/x", "../state/x a");
    check_private("sed -i s/1/9/ file; rm far", "far file");
}

TEST(a_link_to_one_file_outside_is_private)
{
    for_real("ln -s ../../outside/x file; ln -s ../../outside/later later; ln -s loop loop");
    open_workspace();
    within("echo 9 >file; echo 8 >later");
    assert_string_equal(changes(), "../../outside/later ../../outside/x");
    assert_string_equal(for_real("ls ../../outside; cat file"), "x\n1");
    reset();
    assert_string_equal(within("cat file; test ! -e later"), "1");
}

TEST(the_folder_may_be_found_by_its_path)
{
    setenv("JOB_FOLDER", project, 1);
    open_workspace();
    check_private("echo 9 >$(dirname $(realpath sub))/a; echo 9 >$PWD/b", "a b");
    check_private(arena_printf(&arena, "echo 9 >'%s/a'; echo 9 >$JOB_FOLDER/b", project), "a b");
    unsetenv("JOB_FOLDER");
}

TEST(a_path_spelled_out_in_a_script_is_private_or_told_of)
{
    for_real("for name in a new; do echo \"echo 9 >$PWD/$name\" >$name.sh; done; echo \"rm $PWD/b\" >b.sh");
    if (in_a_copy()) {
        check_told_of("sh a.sh", "job/a");
        check_told_of("sh new.sh", "job/new");
        check_told_of("sh b.sh", "job/b");
        return;
    }
    open_workspace();
    check_private("sh a.sh; sh new.sh; sh b.sh", "a b new");
}

TEST(a_virtual_environment_is_not_copied)
{
    for_real("mkdir -p env/lib; touch env/pyvenv.cfg; echo 6 >env/lib/module; touch env/lib/other");
    open_workspace();
    assert_string_equal(within("cat env/lib/module; find $TMPDIR/ ! -readable -prune -o -name module -print"),
                        "6");
    if (!in_a_copy()) {
        check_private("echo 9 >env/lib/module", "env/lib/module");
        return;
    }
    workspace_close(workspace);
    check_told_of("echo 9 >env/lib/module", "env/lib/module");
    check_told_of("rm env/lib/other", "env/lib");
}

TEST(a_huge_file_is_not_copied)
{
    for_real("truncate -s 2G huge");
    open_workspace();
    assert_string_equal(
        within("stat -L -c %s huge; find $TMPDIR/ ! -readable -prune -o -size +1M -print; echo 9 >a"),
        "2147483648");
    assert_string_equal(changes(), "a");
}

TEST(caches_are_not_named_and_bytecode_outlives_a_reset)
{
    open_workspace();
    within("mkdir sub/__pycache__ .mypy_cache; touch sub/__pycache__/m.pyc .mypy_cache/m; echo 9 >a");
    assert_string_equal(changes(), "a");
    reset();
    assert_string_equal(within("ls -A . sub/__pycache__ | xargs; cat a"),
                        ".: a b sub sub/__pycache__: m.pyc\n3");
    assert_string_equal(for_real("ls -A . sub | xargs"), ".: a b sub sub: deep");
}

TEST(read_only_folders_are_reset_and_removed)
{
    for_real("chmod 555 sub/deep .");
    open_workspace();
    check_private("echo 9 >sub/deep/c", "sub/deep/c");
    check_private("mkdir sub/new; echo >sub/new/file; chmod 500 sub/new; chmod 555 sub", "sub sub/new/file");
    within("mkdir -p sub/closed/deeper; chmod 0 sub/closed sub/deep");
    reset();
    assert_string_equal(within("ls sub; cat sub/deep/c; mkdir -p sub/closed/deeper; chmod 0 sub/closed"),
                        "deep\n5");
}

TEST(a_temporary_folder_within_stays_real)
{
    for_real("mkdir tmp");
    setenv("TMPDIR", path_join(&arena, project, "tmp"), 1);
    open_workspace();
    for (int round = 0; round < 2; round++) {
        for_real("mkdir tmp/later");
        within("echo real >$TMPDIR/later/file; echo 9 >a");
        assert_string_equal(changes(), "a");
        reset();
        assert_string_equal(for_real("cat tmp/later/file a; rm -r tmp/later"), "real\n3");
    }
}

TEST(the_project_may_be_the_temporary_folder_or_home)
{
    static const char *const names[] = {"HOME", "TMPDIR"};
    unsetenv("LOCKSTEP_WORKSPACE");
    if (in_a_copy())
        setenv("LOCKSTEP_WORKSPACE", method, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        setenv(names[i], project, 1);
        open_workspace();
        within(arena_printf(&arena, "echo 9 >a; echo >$%s/.new", names[i]));
        assert_string_equal(changes(), ".new a");
        workspace_close(workspace);
        workspace = NULL;
        assert_string_equal(for_real("ls -A | xargs; cat a"), "a b sub\n3");
    }
}

TEST(a_socket_and_an_open_database_stay_real)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/sub/socket", project);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(listener, (const struct sockaddr *)&address, sizeof address), 0);
    close(listener);
    int database = open(path_join(&arena, project, "b"), O_RDWR | O_CLOEXEC);
    int status = workspace_open(project, &(struct strings){0}, &workspace, &err);
    close(database);
    if (status != 0)
        open_workspace();
    assert_string_equal(within("stat -L -c %d:%i sub/socket; echo 9 >b"),
                        for_real("stat -c %d:%i sub/socket"));
    assert_string_equal(for_real("cat b"), "9");
    assert_string_equal(changes(), "");
}

TEST(what_lockstep_writes_is_not_blamed_on_the_command)
{
    open_workspace();
    int output = open(path_join(&arena, project, "report"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for_real("mkdir .lockstep; echo >.lockstep/ledger.db; echo >../.git/index; echo >../other-report");
    within("echo 9 >a");
    assert_string_equal(changes(), "a");
    close(output);
}

static int run_all(const char *user)
{
#define WITH_PROJECT(name) cmocka_unit_test_setup_teardown(name, make_project, remove_project)
    struct CMUnitTest tests[] = {
        WITH_PROJECT(reading_changes_nothing),
        WITH_PROJECT(every_kind_of_write_is_private),
        WITH_PROJECT(runs_share_the_files_and_workspaces_do_not),
        WITH_PROJECT(a_file_behind_a_link_is_private),
        WITH_PROJECT(a_link_to_one_file_outside_is_private),
        WITH_PROJECT(the_folder_may_be_found_by_its_path),
        WITH_PROJECT(a_path_spelled_out_in_a_script_is_private_or_told_of),
        WITH_PROJECT(a_virtual_environment_is_not_copied),
        WITH_PROJECT(a_huge_file_is_not_copied),
        WITH_PROJECT(caches_are_not_named_and_bytecode_outlives_a_reset),
        WITH_PROJECT(read_only_folders_are_reset_and_removed),
        WITH_PROJECT(a_temporary_folder_within_stays_real),
        WITH_PROJECT(the_project_may_be_the_temporary_folder_or_home),
        WITH_PROJECT(a_socket_and_an_open_database_stay_real),
        WITH_PROJECT(what_lockstep_writes_is_not_blamed_on_the_command),
    };
    struct arena names = {0};
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        tests[i].name = arena_printf(&names, "%s:%s:%s", tests[i].name, method, user);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&names);
    return failures;
}

/* Root stays the saved user, to come back to. A change of user closes /proc/self, unless it is opened again.
 */
static bool become(uid_t user)
{
    return setresuid(0, 0, 0) == 0 && setresgid(user, user, 0) == 0 && setresuid(user, user, 0) == 0 &&
           prctl(PR_SET_DUMPABLE, 1) == 0;
}

int main(void)
{
    static const char *const methods[] = {"overlay", "copy"};
    int failures = 0;
    umask(022);
    setenv("LC_ALL", "C", 1);
    setenv("PATH", "/usr/bin:/bin", 1);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        method = methods[i];
        failures += run_all("self");
        if (geteuid() == 0 && become(NOBODY)) {
            failures += run_all("nobody");
            failures += !become(0);
        }
    }
    return failures != 0;
}
