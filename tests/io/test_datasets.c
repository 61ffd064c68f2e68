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

static void keep_notice(void *last, const char *text) {
    snprintf(last, EFV_MESSAGE_SIZE, "%s", text);
}

static void class_folders_pass_over_clutter(void **state) {
    put_files(
        "d/b/2.PNG d/b/10.jpg d/B/x/y/1.tif d/\xe9/1.gif d/cover.png d/.git/1.png d/m.resume/ "
        "d/b/._2.PNG d/b/Thumbs.db d/b/notes.csv d/b/features.npy d/b/README");
    put_text("d/b/scan", "P5 1 1 255 x");
    put_text("d/b/scan.bak", "P5 1 1 255 x");
    expect(*state, "d/", PLAIN,
           "d/B/x/y/1.tif=B d/b/10.jpg=b d/b/2.PNG=b d/b/scan=b d/\xe9/1.gif=\\xe9");
    put_files("d/empty/notes.txt");
    char notice[EFV_MESSAGE_SIZE] = "";
    efv_context_observe(*state, &(efv_observer){.notice = keep_notice, .user = notice});
    expect(*state, "d", PLAIN,
           "d/B/x/y/1.tif=B d/b/10.jpg=b d/b/2.PNG=b d/b/scan=b d/\xe9/1.gif=\\xe9");
    assert_non_null(strstr(notice, "the class \"empty\" is left out"));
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
        {"path,label\na,x\nb,y\nc,x y\n", "--label-separator"},
        {"path,label\na,p x\nb,p y\nc,q x\nd,q y\ne,p x y\n", "\"p x y\" could be one class"},
        {"path,label\na,x\n#b.png\n", "line 3: the label is empty"},
        {"path,species\na,x\n", "--label-column"},
        {"path,x,age\na,1,30\n", "line 2: the column \"age\" holds \"30\""},
        {"path,x,y\na,1,0\nb,1\n", "line 3: a cell is empty"},
        {"path,label\na,#N/A\n", "line 2: the label is the spreadsheet error"},
        {"path,label\na,red oak\nb,Red\xc2\xa0oak\n", "\"red oak\" and \"Red oak\" could be"},
        {"path,label,group\na,x,1\nb,X,1.0\n", "\"1\" and \"1.0\" could be"},
        {"path,label\ra,caf\xe9\r", "line 2: this is not UTF-8"}};
    for (size_t i = 0; i < EFV_COUNT(cases); i++) {
        put_text("m.csv", cases[i][0]);
        refuse(*state, "m.csv", PLAIN, EFV_ERROR_INPUT, cases[i][1]);
    }
}

static void a_class_with_a_reserved_name_is_not_dropped(void **state) {
    static const char *const names[] = {"id", "group", "label"};
    for (size_t i = 0; i < EFV_COUNT(names); i++) {
        char text[128];
        snprintf(text, sizeof text, "path,a,b,%s\n1.png,1,0,0\n2.png,0,1,0\n3.png,0,0,1\n",
                 names[i]);
        put_text("m.csv", text);
        refuse(*state, "m.csv", PLAIN, EFV_ERROR_INPUT, "column 4 reads as one of several classes");
    }
    expect(*state, "m.csv", (efv_dataset_options){.label_column = "a,b,label"},
           "1.png=a 2.png=b 3.png=label");
}

static void split_folders_are_no_classes(void **state) {
    put_files("mvtec/ground_truth/crack/1.png mvtec/test/crack/1.png mvtec/test/good/1.png "
              "mvtec/train/good/1.png flat/valid/1.png flat/Train/1.png flat/extra/1.png "
              "kaggle/seg_test/a/1.png kaggle/seg_train/a/1.png kaggle/seg_pred/1.png "
              "stray/a/1.png stray/b/1.png stray/test/1.png within/a/1.png within/valid/a/1.png");
    refuse(*state, "mvtec", PLAIN, EFV_ERROR_INPUT, "such as mvtec/train, or add --split train");
    refuse(*state, "flat", PLAIN, EFV_ERROR_INPUT, "such as flat/Train");
    refuse(*state, "kaggle", PLAIN, EFV_ERROR_INPUT, "such as kaggle/seg_train");
    refuse(*state, "stray", PLAIN, EFV_ERROR_INPUT, "stray/test looks like a split");
    refuse(*state, "within", PLAIN, EFV_ERROR_INPUT, "within/valid looks like a split");
    expect(*state, "mvtec", (efv_dataset_options){.split = "TEST"},
           "mvtec/test/crack/1.png=crack mvtec/test/good/1.png=good");
    refuse(*state, "flat", TEST, EFV_ERROR_USAGE, "none is named \"test\"");
    put_files("camel/TrainingSet/a/1.png camel/TestSet/a/1.png pair/cats_train/a/1.png "
              "pair/cats_test/a/1.png");
    refuse(*state, "camel", PLAIN, EFV_ERROR_INPUT, "such as camel/TrainingSet");
    refuse(*state, "pair", PLAIN, EFV_ERROR_INPUT, "such as pair/cats_train");
    put_files("d/bus/1.png d/test_tube/1.png d/train/1.png e/invalid/1.png e/valid/1.png");
    expect(*state, "d", PLAIN, "d/bus/1.png=bus d/test_tube/1.png=test_tube d/train/1.png=train");
    expect(*state, "e", PLAIN, "e/invalid/1.png=invalid e/valid/1.png=valid");
}

static void expect_manifest(efv_context *context, const char *text, efv_dataset_options options,
                            const char *expected) {
    put_text("m.csv", text);
    expect(context, "m.csv", options, expected);
}

static void one_hot_columns_are_classes(void **state) {
    expect_manifest(*state, "Images\n,file, ash, red elm\n0,a, 1E+00, 0\n1,b, 0.0, TRUE\n", PLAIN,
                    "a=ash b=red elm");
    expect_manifest(*state, "id;x;y;group\na;1;;g\nb;;1;h\n", PLAIN, "a=x@g b=y@h");
    expect_manifest(*state, "path,x,y\na,1,1\nb,0,1\n", PLAIN, "multi: a=x,y b=y");
    expect_manifest(*state, "path,x,y\na,1,0\nb,0,1\nc,0,0\n", PLAIN, "multi: a=x b=y c");
    expect_manifest(*state, "path,x,age,y,label\na,1,30,0,p\nb,0,1,1,q\n",
                    (efv_dataset_options){.label_column = "y, X"}, "a=x b=y");
    refuse(*state, "m.csv", (efv_dataset_options){.label_column = "x,z"}, EFV_ERROR_INPUT,
           "no column \"x,z\"");
}

static void columns_and_separators_can_be_named(void **state) {
    const efv_dataset_options named = {
        .path_column = "Scan 1", .label_column = "group", .group_column = "patient"};
    expect_manifest(*state, "path,scan 1,label,group,patient\nz,a,z,ill,7\nz,b,z,well,8\n", named,
                    "a=ill@7 b=well@8");
    refuse(*state, "m.csv", (efv_dataset_options){.group_column = "ward"}, EFV_ERROR_INPUT,
           "no column \"ward\"");
    refuse(*state, ".", named, EFV_ERROR_USAGE, "only a manifest has columns");
    const char *const tags = "path,label\na,red\nb,oak\nc,red oak\n";
    expect_manifest(*state, tags, (efv_dataset_options){.label_separator = " "},
                    "multi: a=red b=oak c=oak,red");
    expect_manifest(*state, tags, (efv_dataset_options){.label_separator = "|"},
                    "a=red b=oak c=red oak");
    expect_manifest(*state, "path,label\na,x\nb,\n", (efv_dataset_options){.multilabel = true},
                    "multi: a=x b");
}

static void ids_find_their_files(void **state) {
    put_files("d/1.png d/1.npy d/1.2.jpg d/3/ d/3.tif k/train_images/1.jpg k/test_images/1.jpg "
              "k/test_images/2.jpg");
    const char *const text = "id,label\n1,x\n1.2,y\n3.0,x\n4,y\n";
    put_text("d/m.csv", text);
    expect(*state, "d/m.csv", PLAIN, "d/1.png=x d/1.2.jpg=y d/3.tif=x d/4=y");
    put_files("d/1.bmp");
    refuse(*state, "d/m.csv", PLAIN, EFV_ERROR_INPUT, "could be d/1.bmp or d/1.png");
    put_text("k/train.csv", "id,image_id,label\n8,1,x\n9,2,y\n");
    expect(*state, "k/train.csv", PLAIN, "k/train_images/1.jpg=x k/train_images/2=y");
    put_text("k/m.csv", text);
    refuse(*state, "k/m.csv", PLAIN, EFV_ERROR_INPUT, "in test_images or the one in train_images");
}

static void no_row_that_names_a_file_is_passed_over(void **state) {
    put_files("#1.png image.png");
    expect_manifest(*state,
                    "path,label\n#1.png,x\n# from old.csv\n#later\n#1,x\nimage,class\nfile,label\n",
                    PLAIN, "#1.png=x image.png=class");
}

static void measurements_are_no_classes(void **state) {
    const char *const formats[] = {"%d.png,%d.25\n", "%d.png,\"%d,5 mm\"\n", "%d.png,%d\n"};
    for (size_t i = 0; i < EFV_COUNT(formats); i++) {
        char text[400] = "path,label\n";
        for (int row = 0; row < 12; row++)
            snprintf(text + strlen(text), 30, formats[i], row, 7 * row);
        put_text("m.csv", text);
        refuse(*state, "m.csv", PLAIN, EFV_ERROR_INPUT, "look like measurements");
    }
    EFV_OWNED(efv_dataset) named = NULL;
    assert_ok(*state, efv_dataset_open(*state, "m.csv",
                                       &(efv_dataset_options){.label_column = "label"}, &named));
    expect_manifest(*state, "path,label\na,.5\nb,.5\nc,.5\nd,1.5\ne,1.5\nf,1.5\n", PLAIN,
                    "a=.5 b=.5 c=.5 d=1.5 e=1.5 f=1.5");
}

#define NFC "\xc3\xa9"
#define NFD "e\xcc\x81"

static void a_name_is_the_same_in_any_unicode_form(void **state) {
    put_files("d/" NFC "/1.png d/" NFD "/" NFC ".png");
    expect(*state, "d", PLAIN, "d/" NFD "/" NFC ".png=" NFC " d/" NFC "/1.png=" NFC);
    put_files(NFD "/" NFC ".png " NFD "/x" NFD ".png");
    expect_manifest(*state,
                    "path,label,group\n" NFC "/" NFD ".png," NFD "," NFC "\n" NFD "/" NFC
                    ".png," NFC "," NFD "\n" NFC "/x" NFC ",y," NFD "\n",
                    PLAIN, NFD "/" NFC ".png=" NFC "@" NFC " " NFD "/x" NFD ".png=y@" NFC);
    put_text("list", NFC "/" NFD ".png\n");
    EFV_OWNED(efv_dataset) listed = NULL;
    assert_ok(*state, efv_dataset_new(*state, &listed));
    assert_ok(*state, efv_dataset_add_list(*state, listed, "list"));
    assert_string_equal(efv_dataset_inputs(listed)->path, NFD "/" NFC ".png");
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

static void voc_honours_filename_size_and_encoding(void **state) {
    const efv_dataset_options boxed = {.split = "test", .boxes = true};
    put_text("v/ImageSets/Main/test.txt", "1\n");
    put_text("v/JPEGImages/photo.pgm", "P2 2 4 1 0 0 0 0 0 0 0 0");
#define SIZE(width, height) "<size><width>" #width "</width><height>" #height "</height></size>"
    // clang-format off
    put_text("v/Annotations/1.xml",
             "<?xml version='1.0' encoding='utf8'?><annotation>" OBJECT(NFD, 0, BOX(11, 20))
             "<filename>C:\\photos\\photo.pgm</filename>" SIZE(20, 40) "</annotation>");
    expect(*state, "v", boxed, "multi: v/JPEGImages/photo.pgm=" NFC "[1 1 2 2]");
    put_files("v/JPEGImages/1.png");
    refuse(*state, "v", TEST, EFV_ERROR_INPUT, "it is named after v/JPEGImages/1.png");
    put_text("v/Annotations/1.xml",
             "<?xml version='1.0' encoding='GBK'?><annotation><filename>old.jpg</filename>"
             OBJECT("\xc3\xa8", 0, "") "</annotation>");
    expect(*state, "v", TEST, "multi: v/JPEGImages/1.png=\xe7\x8c\xab");
    put_text("v/JPEGImages/1.pgm", "P2 2 8 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0");
    put_text("v/Annotations/1.xml",
             "<annotation><filename>1.pgm</filename>" SIZE(8, 2) OBJECT("x", 0, BOX(1, 2))
             "</annotation>");
    // clang-format on
    expect(*state, "v", TEST, "multi: v/JPEGImages/1.pgm=x");
    refuse(*state, "v", boxed, EFV_ERROR_INPUT, "for an image of 8 x 2");
    put_text("v/Annotations/1.xml", "<?xml version='1.0' encoding='runes'?><annotation/>");
    refuse(*state, "v", TEST, EFV_ERROR_INPUT, "\"runes\", which is unknown");
}

static void voc_lists_of_each_class_decide(void **state) {
    put_files("v/JPEGImages/");
    put_text("v/ImageSets/Main/cat_test.txt", "1  1\n2 -1\n3  0\n");
    put_text("v/ImageSets/Main/old_dog_test.txt", "1 -1\n2\t1\n3 -1\n");
    put_text("v/ImageSets/Main/small_test.txt", "1\n");
    put_text("v/ImageSets/Main/cat_small_test.txt", "1 1\n");
    expect(*state, "v", TEST,
           "multi: v/JPEGImages/1.jpg=cat v/JPEGImages/2.jpg=old_dog v/JPEGImages/3.jpg=?cat");
    put_text("v/Annotations/2.xml",
             "<annotation>" OBJECT("cat", 0, "") OBJECT("hen", 0, "") "</annotation>");
    put_text("v/ImageSets/Main/test.txt", "2\n");
    expect(*state, "v", TEST, "multi: v/JPEGImages/2.jpg=hen,old_dog");
    expect(*state, "v", (efv_dataset_options){.split = "cat_test"},
           "multi: v/JPEGImages/1.jpg=cat v/JPEGImages/2.jpg=hen v/JPEGImages/3.jpg=?cat");
}

static void voc_labels_are_those_of_the_official_lists(void **state) {
    efv_context *context = *state;
    if (access(SHARED_DATA "/voc-mini", F_OK) != 0)
        skip();
    EFV_OWNED(efv_dataset) dataset = NULL;
    efv_labels labels;
    /* Without the lists of each class, the labels have to come from the annotations. */
    put_files("ImageSets/Main/");
    assert_true(
        symlink(SHARED_DATA "/voc-mini/JPEGImages", "JPEGImages") == 0 &&
        symlink(SHARED_DATA "/voc-mini/Annotations", "Annotations") == 0 &&
        symlink(SHARED_DATA "/voc-mini/ImageSets/Main/test.txt", "ImageSets/Main/test.txt") == 0);
    assert_ok(context,
              efv_dataset_open(context, ".", &(efv_dataset_options){.split = "test", .boxes = true},
                               &dataset));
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
    efv_dataset_set_multilabel(dataset);
    assert_ok(context, efv_dataset_labels(context, dataset, &labels));
    assert_true(labels.multilabel && labels.starts[labels.count] == 0);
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
        FOLDER_TEST(split_folders_are_no_classes),
        FOLDER_TEST(a_class_with_a_reserved_name_is_not_dropped),
        FOLDER_TEST(one_hot_columns_are_classes),
        FOLDER_TEST(columns_and_separators_can_be_named),
        FOLDER_TEST(ids_find_their_files),
        FOLDER_TEST(no_row_that_names_a_file_is_passed_over),
        FOLDER_TEST(measurements_are_no_classes),
        FOLDER_TEST(a_name_is_the_same_in_any_unicode_form),
        FOLDER_TEST(voc_honours_filename_size_and_encoding),
        FOLDER_TEST(voc_lists_of_each_class_decide),
        FOLDER_TEST(voc_ignores_difficult_objects_and_parts),
        FOLDER_TEST(voc_labels_are_those_of_the_official_lists),
        FOLDER_TEST(lists_keep_their_order_and_missing_files),
        CONTEXT_TEST(names_are_numbered_in_byte_order_and_a_failed_addition_leaves_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
