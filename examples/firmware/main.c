/* Classifies the sample images, and tracks a pendulum from noisy readings. */
#include "board.h"
#include "classifier.h"
#include "kalman.h"
#include "samples.h"

enum { IMAGE_COUNT = 100, READING_COUNT = 100 };

/* The calls never overlap, so one workspace serves them all. A `double` has malloc's alignment here. */
static union {
    double alignment;
    char classifier[classifier_classify_WORKSPACE + 1];
    char kalman[kalman_update_WORKSPACE + kalman_advance_WORKSPACE + kalman_observe_WORKSPACE + 1];
    char samples[samples_get_WORKSPACE + 1];
} workspace;

static void require(int code, const char *(*error_text)(int))
{
    if (code) {
        board_print(error_text(code));
        board_exit(false);
    }
}

static void classify_samples(void)
{
    int correct = 0;
    for (int i = 0; i < IMAGE_COUNT; i++) {
        static uint8_t image[28 * 28];
        uint8_t label;
        int64_t kind;
        float probability;
        require(samples_get(&workspace, i, image, &label), samples_error_text);
        require(classifier_classify(&workspace, image, &kind, &probability), classifier_error_text);
        board_print_integer("image", i);
        board_print_integer(" kind", (int)kind);
        board_print_reals(" probability", &probability, 1);
        correct += kind == label;
    }
    board_print_integer("correct", correct);
    board_print("\n");
}

static void track_pendulum(void)
{
    float truth[2] = {1, 0};
    float state[2] = {0.5F, 0.5F};
    float covariance[4] = {1, 0, 0, 1};
    float jacobian[4];
    for (int i = 0; i < READING_COUNT; i++) {
        float reading;
        require(kalman_advance(&workspace, truth, truth), kalman_error_text);
        require(kalman_observe(&workspace, truth, &reading), kalman_error_text);
        reading += (float)(i * 7 % 11 - 5) * 0.01F;
        require(kalman_update(&workspace, state, covariance, reading, jacobian), kalman_error_text);
    }
    board_print_reals("truth", truth, 2);
    board_print_reals("estimate", state, 2);
    board_print_reals("jacobian", jacobian, 4);
}

int main(void)
{
    classify_samples();
    track_pendulum();
    return 0;
}
