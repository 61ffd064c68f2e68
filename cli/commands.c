/* The table of commands. */
#include "cli.h"

enum {
    PATHS = CLI_TAKES(CLI_SPLIT) | CLI_TAKES(CLI_BOXES) | CLI_TAKES(CLI_PATH_COLUMN),
    LABELS =
        CLI_TAKES(CLI_LABEL_COLUMN) | CLI_TAKES(CLI_LABEL_SEPARATOR) | CLI_TAKES(CLI_MULTILABEL),
    DATA = PATHS | LABELS | CLI_TAKES(CLI_REGIONS),
    INPUTS = PATHS | CLI_TAKES(CLI_LIST) | CLI_TAKES(CLI_MASK),
    ANSWERS = CLI_TAKES(CLI_TOP) | CLI_TAKES(CLI_PROBABILITIES) | CLI_TAKES(CLI_FAMILIARITY) |
              CLI_TAKES(CLI_JSON),
    RESULTS = CLI_TAKES(CLI_JSON) | CLI_TAKES(CLI_REPORT),
    GROUPS = CLI_TAKES(CLI_GROUPS) | CLI_TAKES(CLI_GROUP_COLUMN),
    LEARNING = CLI_TAKES(CLI_VOCABULARY) | GROUPS,
    OUTPUT = CLI_TAKES(CLI_OUTPUT),
    TEAM = CLI_TAKES(CLI_MPI)
};

#define ABOUT_DATA                                                                                 \
    "DATA is a folder with one sub-folder for each class, a CSV manifest with the columns path "   \
    "and label, or a VOC root with --split."
#define ABOUT_INPUTS                                                                               \
    "INPUT is an image, a descriptor file, a folder of either (in sorted order) or a manifest."
#define ABOUT_RESUMING " After a kill, the same command resumes from MODEL.resume."

const cli_command cli_commands[] = {
    {"train", "DATA -o MODEL", "learn classes, or with --anomaly what good images are like",
     ABOUT_DATA " With --anomaly, it may be any folder of good images." ABOUT_RESUMING,
     "efv train photos/ -o photos.efv", cli_train, OUTPUT | DATA | LEARNING | TEAM, .operands = 1,
     .takes_settings = true},
    {"predict", "MODEL INPUT...", "print path,label,score for each input",
     ABOUT_INPUTS " An input that is rejected or of no class gets an empty label, and one that "
                  "cannot be read an empty score too.",
     "efv predict photos.efv new/ --top 3 > labels.csv", cli_predict, INPUTS | ANSWERS | TEAM,
     .operands = 1, .takes_inputs = true},
    {"evaluate", "MODEL DATA", "measure accuracy, mAP or AUROC on labelled data",
     ABOUT_DATA " For an anomaly model, every class but good is anomalous, and DATA may be a root "
                "in MVTec's layout.",
     "efv evaluate photos.efv held-out/ --report report.html", cli_evaluate,
     DATA | GROUPS | RESULTS | TEAM, .operands = 2},
    {"crossval", "DATA", "cross-validate, refitting everything in each fold",
     ABOUT_DATA " Images of one specimen must share a fold. Name them with --groups if you can; "
                "otherwise near-duplicates are found and kept together.",
     "efv crossval KTH-TIPS2-a --groups subfolder", cli_crossval,
     DATA | LEARNING | CLI_TAKES(CLI_FOLDS) | CLI_TAKES(CLI_PREDICTIONS) | RESULTS | TEAM,
     .operands = 1, .takes_settings = true},
    {"index", "INPUT... -o INDEX", "make a collection searchable, which needs no labels",
     ABOUT_INPUTS
     " Images are described by the recipe search, unless you ask for something else. An input that "
     "cannot be read is named and left out. With --update, name the whole collection again: what "
     "is not named is forgotten. After a kill, the same command resumes from INDEX.resume.",
     "efv index photos/ -o photos.idx --update", cli_index,
     OUTPUT | INPUTS | CLI_TAKES(CLI_VOCABULARY) | CLI_TAKES(CLI_UPDATE), .takes_inputs = true,
     .takes_settings = true},
    {"search", "INDEX [QUERY...]", "print query,match,similarity for the most similar items",
     "A QUERY is an image, a descriptor file, a folder of either or a manifest. Each gets 10 "
     "matches unless --top says otherwise. With no query, each item of the index gets its "
     "neighbours.",
     "efv search photos.idx new/001.jpg --top 5 --report matches.html", cli_search,
     INPUTS | CLI_TAKES(CLI_TOP) | CLI_TAKES(CLI_DUPLICATES) | CLI_TAKES(CLI_REPORT), .operands = 1,
     .takes_inputs = true, .inputs_optional = true},
    {"fit", "INPUT... -o MODEL", "learn a vocabulary only, which needs no labels",
     ABOUT_INPUTS " With --vocabulary and --reduce, only the whitening is learned." ABOUT_RESUMING,
     "efv fit tokens/ -k 64 --pca 128 -o tokens.efv", cli_fit,
     OUTPUT | INPUTS | CLI_TAKES(CLI_VOCABULARY) | TEAM, .takes_inputs = true,
     .takes_settings = true},
    {"encode", "MODEL INPUT... -o OUT.npy", "write one float32 vector for each input",
     ABOUT_INPUTS " An input that cannot be read gets a row of NaN. LIBSVM text has labels if "
                  "the one INPUT is a labelled data set, and such a row is then a comment.",
     "efv encode tokens.efv tokens/ -o vectors.npy", cli_encode,
     OUTPUT | INPUTS | LABELS | CLI_TAKES(CLI_FORMAT) | TEAM, .operands = 1, .takes_inputs = true},
    {"extract", "INPUT... -o DIR", "write the local descriptors of images",
     "Each image gives DIR/NAME.npz, with the arrays \"descriptors\" and \"positions\". "
     "Sub-folders are kept. There is no PCA unless --vocabulary has one, or --pca or the "
     "descriptor asks for one, which is then fitted on the inputs.",
     "efv extract photos/ --descriptor brief -o bits/", cli_extract,
     OUTPUT | INPUTS | CLI_TAKES(CLI_VOCABULARY) | CLI_TAKES(CLI_CHANNEL), .takes_inputs = true,
     .takes_settings = true},
    {"explain", "MODEL IMAGE -o OUT.png", "show which patches spoke for and against a label",
     "Orange places raised the class's score and blue ones lowered it. The sums are printed.",
     "efv explain photos.efv new/001.jpg -o why.png", cli_explain,
     OUTPUT | CLI_TAKES(CLI_CLASS) | CLI_TAKES(CLI_MASK) | CLI_TAKES(CLI_JSON), .operands = 2},
    {"map", "MODEL IMAGE -o OUT.png|tif|npy", "find the class, or the anomaly, at each place",
     "The image may have any size, and should have the training images' resolution; if not, give "
     "--window. OUT.png or .jpg is a picture, OUT.tif has each pixel's class and the image's "
     "georeferencing, and OUT.npy has the scores. The classes' areas, or the anomalies' boxes, "
     "are printed.",
     "efv map land.efv survey.tif -o classes.tif", cli_map,
     OUTPUT | CLI_TAKES(CLI_WINDOW) | CLI_TAKES(CLI_STRIDE) | CLI_TAKES(CLI_EXACT) |
         CLI_TAKES(CLI_CLASS) | CLI_TAKES(CLI_MASK) | CLI_TAKES(CLI_JSON),
     .operands = 2},
    {"import", "PARAMS.npz --family F -o MODEL", "make a vocabulary from given parameters",
     "PARAMS.npz holds \"weights\", optionally \"theta\", and the family's arrays: \"mean\" and "
     "\"var\" (gaussian), \"p\" (bernoulli), \"rate\" (exponential, poisson), \"alpha\" "
     "(dirichlet), or \"scale\" and \"n\" (wishart).",
     "efv import gmm.npz --family gaussian -o gmm.efv", cli_import, OUTPUT, .operands = 1,
     .takes_settings = true},
    {"info", "MODEL", "describe a model",
     "Settings at their defaults are left out; --json includes the whole recipe.",
     "efv info photos.efv", cli_info, CLI_TAKES(CLI_JSON), .operands = 1},
    {0}};
