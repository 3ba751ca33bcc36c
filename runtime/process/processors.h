/* How many processors this process may keep busy. */
#ifndef FABER_PROCESS_PROCESSORS_H
#define FABER_PROCESS_PROCESSORS_H

/* The lesser of the affinity mask's size and the cgroup's quota; at least 1. */
int faber_processor_count(void);

/* The tightest CPU quota, rounded up to whole processors, on the cgroups that the file `membership`
 * (/proc/self/cgroup) names and on their ancestors, under the mount point `root`. INT_MAX if none. */
int faber_cgroup_quota(const char *membership, const char *root);

#endif
