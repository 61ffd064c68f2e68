#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/limits.h"
#include "files.h"
#include "io/dataset/dataset.h"

/* "path=label,?ignored@group~mask[box] ...", after "multi: " if multi-label. */
static void print_dataset(FILE *out, const efv_input *inputs, const efv_labels *labels) {
    fputs(labels->multilabel ? "multi: " : "", out);
    for (size_t i = 0; i < labels->count; i++) {
        fprintf(out, "%s%s", i ? " " : "", inputs[i].path);
        for (size_t j = labels->starts[i]; j < labels->starts[i + 1]; j++)
            fprintf(out, "%c%s%s", j == labels->starts[i] ? '=' : ',',
                    labels->items[j].ignored ? "?" : "",
                    labels->class_names[labels->items[j].class_index]);
        if (labels->groups)
            fprintf(out, "@%s", labels->group_names[labels->groups[i]]);
        if (inputs[i].mask_path)
            fprintf(out, "~%s", inputs[i].mask_path);
        for (size_t j = 0; inputs[i].boxes && j < inputs[i].box_count; j++) {
            const efv_box box = inputs[i].boxes[j];
            fprintf(out, "[%g %g %g %g]", box.left, box.top, box.right, box.bottom);
        }
    }
}

static void expect(efv_context *context, const char *path, efv_dataset_options options,
                   const char *expected) {
    EFV_OWNED(efv_dataset) dataset = NULL;
    efv_labels labels;
    assert_ok(context, efv_dataset_open(context, path, &options, &dataset));
    assert_ok(context, efv_dataset_labels(context, dataset, &labels));
    char text[1000] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    print_dataset(out, efv_dataset_inputs(dataset), &labels);
    fclose(out);
    assert_string_equal(text, expected);
}

static void refuse(efv_context *context, const char *path, efv_dataset_options options,
                   efv_status status, const char *words) {
    efv_dataset *dataset = NULL;
    assert_fails(context, efv_dataset_open(context, path, &options, &dataset), status, words);
    assert_null(dataset);
}

static const efv_dataset_options PLAIN, BY_SUBFOLDER = {.groups = "subfolder"},
                                        BY_COLUMN = {.groups = "column"}, TEST = {.split = "test"};

static void class_folders_pass_over_clutter(void **state) {
    put_files(
        "d/b/2.PNG d/b/10.jpg d/B/x/y/1.tif d/\xe9/1.gif d/cover.png d/.git/1.png d/m.resume/ "
        "d/b/._2.PNG d/b/Thumbs.db d/b/notes.csv d/b/features.npy d/b/README");
    put_text("d/b/scan", "P5 1 1 255 x");
    put_text("d/b/scan.bak", "P5 1 1 255 x");
    expect(*state, "d/", PLAIN,
           "d/B/x/y/1.tif=B d/b/10.jpg=b d/b/2.PNG=b d/b/scan=b d/\xe9/1.gif=\\xe9");
    put_files("d/empty/notes.txt");
    refuse(*state, "d", PLAIN, EFV_ERROR_INPUT, "the class \"empty\" is empty");
    refuse(*state, "d/b", PLAIN, EFV_ERROR_INPUT, "no class folders");
    refuse(*state, "nowhere", PLAIN, EFV_ERROR_SYSTEM, "nowhere");
}

static void links_are_followed_once(void **state) {
    put_files("d/a/1.png d/b/1.png far/c/1.png far/other.png");
    const char *const links[][2] = {
        {"../far/c", "d/c"}, {"..", "far/c/up"},     {"../b", "d/a/b"},      {"../..", "d/a/top"},
        {".", "d/self"},     {"1.png", "d/a/2.png"}, {"3.png", "d/a/3.png"}, {"gone", "d/b/2.png"}};
    for (size_t i = 0; i < EFV_COUNT(links); i++)
        assert_int_equal(symlink(links[i][0], links[i][1]), 0);
    expect(*state, "d", PLAIN, "d/a/1.png=a d/a/2.png=a d/b/1.png=b d/b/2.png=b d/c/1.png=c");
    assert_int_equal(symlink("unmounted", "d/e"), 0);
    refuse(*state, "d", PLAIN, EFV_ERROR_SYSTEM, "link to the class d/e");
}

static void nesting_is_limited(void **state) {
    char path[200] = "d/";
    for (size_t i = 1; i <= EFV_MAX_NESTING + 1; i++)
        memcpy(path + 2 * i, "a/", 3);
    put_files(path);
    refuse(*state, "d", PLAIN, EFV_ERROR_INPUT, "nested more than 64");
}

static void groups_come_from_subfolders_when_asked_for(void **state) {
    put_files("d/a/s/1.png d/a/t/deep/1.png d/b/s/1.png");
    expect(*state, "d", BY_SUBFOLDER, "d/a/s/1.png=a@s d/a/t/deep/1.png=a@t d/b/s/1.png=b@s");
    put_files("d/b/1.png");
    refuse(*state, "d", BY_SUBFOLDER, EFV_ERROR_INPUT, "d/b/1.png lies directly");
    refuse(*state, "d", BY_COLUMN, EFV_ERROR_USAGE, "only a manifest");
    refuse(*state, "d", TEST, EFV_ERROR_USAGE, "splits");
}

static void descriptor_files_do_not_mix_with_images(void **state) {
    put_files("d/a/1.npy");
    put_text("d/a/notes.csv", "who,when\nme,today\n");
    put_text("d/b/1.csv", "1,2\n");
    expect(*state, "d", PLAIN, "d/a/1.npy=a d/b/1.csv=b");
    put_files("d/b/plot.png");
    refuse(*state, "d", PLAIN, EFV_ERROR_INPUT, "images (1, such as d/b/plot.png)");
}

static void manifests_give_labels_groups_masks_and_splits(void **state) {
    put_text("d/m.csv", "group,path,label,mask,split\ng,a.png,x,,test\nh,/b.png,y,m\\b.png,train\n"
                        "group,path,label,mask,split\ng,./a.png,x,,test\n");
    refuse(*state, "d/m.csv", PLAIN, EFV_ERROR_USAGE, "--split all");
    expect(*state, "d/m.csv", (efv_dataset_options){.split = "all"},
           "d/a.png=x@g /b.png=y@h~d/m/b.png");
    expect(*state, "d/m.csv", TEST, "d/a.png=x@g");
    put_text("m.csv", "path,label\na,y\nb,\na,x\nc,z | x\n");
    expect(*state, "m.csv", PLAIN, "multi: a=x,y b c=x,z");
    refuse(*state, "m.csv", BY_COLUMN, EFV_ERROR_INPUT, "no column \"group\"");
    put_text("m.csv", "path,label,mask\na,x,left\na,y,right");
    expect(*state, "m.csv", PLAIN, "a=x~left a=y~right");
}

static void faulty_manifests_name_the_line(void **state) {
    const char *const cases[][2] = {
        {"a.png,x\n", "no header"},
        {"path,label\r\n", "no rows"},
        {"title\npath,label,Label\n", "line 2: two columns"},
        {"path,label\r\n\r\na,x\r\nb,\r\n", "line 4: the label is empty"},
        {"path,label,note\na,x,\"one\ntwo\"\n,y\n", "line 4: the path is empty"},
        {"path,label\na,b.png,x\n", "line 2: the row has 3 cells"},
        {"path,label\na,\"x\nb,y\n", "line 2: a quote"},
        {"path,label\n\"a,x\nb\",y\n", "line 2: the path runs over"},
        {"path,label,group\na,x,g\nb,x\n", "line 3: the group is empty"},
        {"path,label,group\na,x,g\na,y,h\n", "line 3: a is in group \"h\""},
        {"path,label\na,x\nb,y\nc,x; y\n", "one class or several"},
        {"path,label\na,#N/A\n", "line 2: the label is the spreadsheet error"},
        {"path,label\na,red oak\nb,Red\xc2\xa0oak\n", "\"red oak\" and \"Red oak\" could be"},
        {"path,label,group\na,x,1\nb,X,1.0\n", "\"1\" and \"1.0\" could be"},
        {"path,label\ra,caf\xe9\r", "line 2: this is not UTF-8"}};
    for (size_t i = 0; i < EFV_COUNT(cases); i++) {
        put_text("m.csv", cases[i][0]);
        refuse(*state, "m.csv", PLAIN, EFV_ERROR_INPUT, cases[i][1]);
    }
}

#define BOX(low, high)                                                                             \
    "<bndbox><xmin>" #low "</xmin><ymin>" #low "</ymin><xmax>" #high "</xmax><ymax>" #high         \
    "</ymax></bndbox>"
#define OBJECT(name, difficult, rest)                                                              \
    "<object><name>" name "</name><difficult>" #difficult "</difficult>" rest "</object>"

static void voc_ignores_difficult_objects_and_parts(void **state) {
    put_files("kit/v/JPEGImages/2.png");
    put_text("kit/v/ImageSets/Main/test.txt", "1\r\n\r\n2\r\n");
    put_text("kit/v/Annotations/2.xml", "<annotation/>");
    // clang-format off
    put_text("kit/v/Annotations/1.xml",
             "<annotation><owner><name>someone</name></owner>"
             OBJECT("person", 1, BOX(1, 5) "<part><name>hand</name>" BOX(2, 3) "</part>")
             OBJECT("dog", 1, BOX(2, 6.5)) OBJECT(" person ", 0, BOX(3, 7)) "</annotation>");
    // clang-format on
    expect(*state, "kit", TEST, "multi: kit/v/JPEGImages/1.jpg=?dog,person kit/v/JPEGImages/2.png");
    expect(*state, "kit/v", (efv_dataset_options){.split = "test", .boxes = true},
           "multi: kit/v/JPEGImages/1.jpg=?dog,person[0 0 5 5][1 1 6.5 6.5][2 2 7 7] "
           "kit/v/JPEGImages/2.png");
    refuse(*state, "kit", PLAIN, EFV_ERROR_USAGE, "--split");
    refuse(*state, "kit", (efv_dataset_options){.split = "val"}, EFV_ERROR_INPUT, "val.txt");
    put_text("kit/v/Annotations/2.xml", "<annotation>\n<object>");
    refuse(*state, "kit", TEST, EFV_ERROR_INPUT, "2.xml, line 2");
}

static void voc_labels_are_those_of_the_official_lists(void **state) {
    efv_context *context = *state;
    if (access(SHARED_DATA "/voc-mini", F_OK) != 0)
        skip();
    EFV_OWNED(efv_dataset) dataset = NULL;
    efv_labels labels;
    assert_ok(context, efv_dataset_open(context, SHARED_DATA "/voc-mini", &TEST, &dataset));
    assert_ok(context, efv_dataset_labels(context, dataset, &labels));
    assert_true(labels.class_count > 10);
    for (size_t c = 0; c < labels.class_count; c++) {
        char path[EFV_PATH_SIZE], line[32];
        snprintf(path, sizeof path, SHARED_DATA "/voc-mini/ImageSets/Main/%s_test.txt",
                 labels.class_names[c]);
        FILE *list = fopen(path, "r");
        size_t i = 0;
        for (; list && fgets(line, sizeof line, list); i++)
            assert_int_equal(efv_target(&labels, i, c), strtol(line + strlen("000001"), NULL, 10));
        assert_true(list && fclose(list) == 0 && i == labels.count);
    }
}

static void lists_keep_their_order_and_missing_files(void **state) {
    efv_context *context = *state;
    put_files("d/a/1.png d/a.png d/b\\c.png");
    put_text("list", "\xef\xbb\xbfz.png\r\n\n \"d\\a.png\" \n\xff.png\nd");
    EFV_OWNED(efv_dataset) dataset = NULL;
    assert_ok(context, efv_dataset_new(context, &dataset));
    assert_ok(context, efv_dataset_add_list(context, dataset, "list"));
    const char *const paths[] = {"z.png",   "d/a.png",   "\xff.png",
                                 "d/a.png", "d/a/1.png", "d/b\\c.png"};
    assert_int_equal(efv_dataset_count(dataset), EFV_COUNT(paths));
    for (size_t i = 0; i < EFV_COUNT(paths); i++)
        assert_string_equal(efv_dataset_inputs(dataset)[i].path, paths[i]);
    efv_labels labels;
    assert_fails(context, efv_dataset_labels(context, dataset, &labels), EFV_ERROR_INPUT,
                 "z.png has no label");
}

static void names_are_numbered_in_byte_order_and_a_failed_addition_leaves_none(void **state) {
    efv_context *context = *state;
    enum { COUNT = 30000, CLASSES = 1000 };
    EFV_OWNED(efv_dataset) dataset = NULL;
    assert_ok(context, efv_dataset_new(context, &dataset));
    const efv_input input = {.path = "a.png"};
    assert_fails(context,
                 efv_dataset_add(context, dataset, &input, (const char *[]){"!", ""}, 2, "!"),
                 EFV_ERROR_USAGE, "empty");
    for (int i = 0; i < COUNT; i++) {
        char label[16], group[16];
        snprintf(label, sizeof label, "%03d", i * 7 % CLASSES);
        snprintf(group, sizeof group, "%05d", COUNT - 1 - i);
        assert_ok(context,
                  efv_dataset_add(context, dataset, &input, (const char *[]){label}, 1, group));
    }
    efv_labels labels;
    assert_ok(context, efv_dataset_labels(context, dataset, &labels));
    assert_true(labels.count == COUNT && labels.class_count == CLASSES && !labels.multilabel);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(labels.items[i].class_index, i * 7 % CLASSES);
        assert_int_equal(labels.groups[i], COUNT - 1 - i);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(class_folders_pass_over_clutter),
        FOLDER_TEST(links_are_followed_once),
        FOLDER_TEST(nesting_is_limited),
        FOLDER_TEST(groups_come_from_subfolders_when_asked_for),
        FOLDER_TEST(descriptor_files_do_not_mix_with_images),
        FOLDER_TEST(manifests_give_labels_groups_masks_and_splits),
        FOLDER_TEST(faulty_manifests_name_the_line),
        FOLDER_TEST(voc_ignores_difficult_objects_and_parts),
        CONTEXT_TEST(voc_labels_are_those_of_the_official_lists),
        FOLDER_TEST(lists_keep_their_order_and_missing_files),
        CONTEXT_TEST(names_are_numbered_in_byte_order_and_a_failed_addition_leaves_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
