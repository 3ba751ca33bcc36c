#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* As the release's header declared them. The test includes today's header too, so a change does not compile.
 */
int spring_force(void *workspace, int64_t count, double stiffness, const double *x, double *energy,
                 double *gradient);
size_t spring_force_workspace(int64_t count);
int spring_advance(void *workspace, double *position, double *speed, double interval);
int spring_pick(void *workspace, const float *x, int64_t place, float *result);
const char *spring_error_text(int code);

int main(void)
{
    void *workspace = malloc(spring_force_workspace(2) + 1);
    double x[2] = {1, 2}, energy = 0, gradient[2] = {0}, position = 1, speed = 4;
    float row[3] = {5, 6, 7}, picked = 0;
    int failures = spring_force(workspace, 2, 3, x, &energy, gradient);
    failures += spring_advance(workspace, &position, &speed, 0.5);
    failures += spring_pick(workspace, row, 2, &picked);
    int code = spring_pick(workspace, row, 3, &picked);
    printf("%g %g %g %g %g %d\n", energy, gradient[0], gradient[1], position, picked,
           code > 0 && *spring_error_text(code));
    free(workspace);
    return failures;
}
