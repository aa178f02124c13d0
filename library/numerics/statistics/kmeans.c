// The k-means methods that move one point at a time: Hartigan and Wong's (algorithm AS 136, 1979) and MacQueen's
// (1967).
#include "library/numerics/linear/matrix.h"

// As R numbers them.
typedef enum Fault { FAULT_NONE, FAULT_NOT_CONVERGED = 2, FAULT_QUICK_STAGE_ENDLESS = 4 } Fault;

// Steps count the points visited in the current stage, from 1.
typedef struct Cluster {
    double *centre;
    int32_t size;
    int64_t changed_at;   // the step of its last change; in the quick stage, that plus the number of points
    int64_t live_until;   // before this step of the full stage, every point must be compared with it
    bool changed_quickly; // in the last quick stage
} Cluster;

typedef struct Point {
    const double *cells;
    int32_t own, second;
    double relief; // how much the sum of squares would fall without it
} Point;

typedef struct Clustering {
    Runtime *rt;
    Point *points;
    Cluster *clusters;
    int32_t point_count, cluster_count, dimension;
    int64_t calm; // steps of the full stage since a point last moved
} Clustering;

static double squared_distance(const Clustering *c, const Point *point, int32_t cluster) {
    const double *centre = c->clusters[cluster].centre;
    double sum = 0;
    for (int32_t j = 0; j < c->dimension; j++) sum += (point->cells[j] - centre[j]) * (point->cells[j] - centre[j]);
    return sum;
}

static void find_two_nearest(const Clustering *c, Point *point) {
    double nearest = INFINITY, second = INFINITY;
    point->own = point->second = 0;
    for (int32_t k = 0; k < c->cluster_count; k++) {
        double distance = squared_distance(c, point, k);
        if (distance < nearest) {
            second = nearest, nearest = distance;
            point->second = point->own, point->own = k;
        } else if (distance < second) {
            second = distance, point->second = k;
        }
    }
}

// False where a cluster is empty.
static bool average_clusters(const Clustering *c) {
    for (int32_t k = 0; k < c->cluster_count; k++) {
        c->clusters[k].size = 0;
        for (int32_t j = 0; j < c->dimension; j++) c->clusters[k].centre[j] = 0;
    }
    for (const Point *point = c->points; point < c->points + c->point_count; point++) {
        Cluster *cluster = &c->clusters[point->own];
        cluster->size++;
        for (int32_t j = 0; j < c->dimension; j++) cluster->centre[j] += point->cells[j];
    }
    for (Cluster *cluster = c->clusters; cluster < c->clusters + c->cluster_count; cluster++) {
        if (cluster->size == 0) return false;
        for (int32_t j = 0; j < c->dimension; j++) cluster->centre[j] /= cluster->size;
    }
    return true;
}

static void move_point(Clustering *c, Point *point, int32_t target) {
    Cluster *from = &c->clusters[point->own], *to = &c->clusters[target];
    for (int32_t j = 0; j < c->dimension; j++) {
        from->centre[j] = (from->centre[j] * from->size - point->cells[j]) / (from->size - 1);
        to->centre[j] = (to->centre[j] * to->size + point->cells[j]) / (to->size + 1);
    }
    from->size--, to->size++;
    point->second = point->own, point->own = target;
    c->calm = 0;
}

static void measure_relief(const Clustering *c, Point *point) {
    double size = c->clusters[point->own].size;
    point->relief = squared_distance(c, point, point->own) * (size / (size - 1));
}

// How much the sum of squares would rise with the point in this cluster.
static double burden(const Clustering *c, const Point *point, int32_t cluster) {
    double size = c->clusters[cluster].size;
    return squared_distance(c, point, cluster) * (size / (size + 1));
}

static void transfer_optimally(Clustering *c, Point *point, int64_t step) {
    Cluster *own = &c->clusters[point->own];
    if (own->changed_at != 0) measure_relief(c, point);
    int32_t best = point->second;
    double least = burden(c, point, best);
    for (int32_t k = 0; k < c->cluster_count; k++) {
        if (k == point->own || k == point->second || (step >= own->live_until && step >= c->clusters[k].live_until))
            continue;
        double cost = burden(c, point, k);
        if (cost < least) least = cost, best = k;
    }
    point->second = best;
    if (least >= point->relief) return;
    own->live_until = c->clusters[best].live_until = c->point_count + step;
    own->changed_at = c->clusters[best].changed_at = step;
    move_point(c, point, best);
}

// Offers each point every cluster that may have changed. True once a whole round of points has stayed put.
static bool run_full_stage(Clustering *c) {
    for (Cluster *cluster = c->clusters; cluster < c->clusters + c->cluster_count; cluster++)
        if (cluster->changed_quickly) cluster->live_until = (int64_t)c->point_count + 1;
    for (int32_t i = 0; i < c->point_count; i++) {
        c->calm++;
        if (c->clusters[c->points[i].own].size > 1) transfer_optimally(c, &c->points[i], i + 1);
        if (c->calm == c->point_count) return true;
    }
    for (Cluster *cluster = c->clusters; cluster < c->clusters + c->cluster_count; cluster++) {
        cluster->changed_quickly = false;
        cluster->live_until -= c->point_count;
    }
    return false;
}

static bool transfer_quickly(Clustering *c, Point *point, int64_t step) {
    Cluster *own = &c->clusters[point->own], *second = &c->clusters[point->second];
    if (own->size == 1) return false;
    if (step <= own->changed_at) measure_relief(c, point);
    if ((step >= own->changed_at && step >= second->changed_at) || burden(c, point, point->second) >= point->relief)
        return false;
    own->changed_quickly = second->changed_quickly = true;
    own->changed_at = second->changed_at = step + c->point_count;
    move_point(c, point, point->second);
    return true;
}

// Offers each point only its second cluster, until none moves. False where that takes too long.
static bool run_quick_stage(Clustering *c) {
    enum { MOST_ROUNDS = 50 };
    int64_t step = 0, calm = 0;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        check_interrupt(c->rt);
        for (int32_t i = 0; i < c->point_count; i++) {
            calm = transfer_quickly(c, &c->points[i], ++step) ? 0 : calm + 1;
            if (calm == c->point_count) return true;
        }
    }
    return false;
}

static Fault hartigan_wong(Clustering *c, int32_t limit, int32_t *iteration) {
    for (*iteration = 1; *iteration <= limit; ++*iteration) {
        if (run_full_stage(c)) return FAULT_NONE;
        if (!run_quick_stage(c)) return FAULT_QUICK_STAGE_ENDLESS;
        if (c->cluster_count == 2) return FAULT_NONE;
        for (int32_t k = 0; k < c->cluster_count; k++) c->clusters[k].changed_at = 0;
    }
    return FAULT_NOT_CONVERGED;
}

static Fault macqueen(Clustering *c, int32_t limit, int32_t *iteration) {
    for (*iteration = 1; *iteration <= limit; ++*iteration) {
        check_interrupt(c->rt);
        bool moved = false;
        for (Point *point = c->points; point < c->points + c->point_count; point++) {
            Point probe = *point;
            find_two_nearest(c, &probe);
            if (probe.own == point->own || c->clusters[point->own].size == 1) continue;
            move_point(c, point, probe.own);
            moved = true;
        }
        if (!moved) return FAULT_NONE;
    }
    return FAULT_NOT_CONVERGED;
}

// Points and centres come as columns.
static Value transfer_points(Call *call) {
    Runtime *rt = call->rt;
    Matrix x = matrix_argument(call, 0, "x"), starts = matrix_argument(call, 1, "centers");
    if (starts.rows != x.rows || starts.cols == 0) raise_invalid_argument(call, 1);
    Matrix centres = matrix_copy(rt, starts, starts.rows, starts.cols);
    Clustering c = {rt, SCRATCH(rt, Point, x.cols), SCRATCH(rt, Cluster, centres.cols), x.cols, centres.cols, x.rows};
    for (int32_t k = 0; k < centres.cols; k++)
        c.clusters[k] = (Cluster){matrix_column(centres, k), .changed_at = -1, .changed_quickly = true};
    for (int32_t i = 0; i < x.cols; i++) {
        c.points[i] = (Point){matrix_column(x, i)};
        find_two_nearest(&c, &c.points[i]);
    }
    if (!average_clusters(&c)) raise_error(rt, "empty cluster: try a better set of initial centers");
    int32_t iterations = 0;
    bool thorough = flag_argument(call, 3) && centres.cols > 1;
    Fault fault = (thorough ? hartigan_wong : macqueen)(&c, integer_argument(call, 2), &iterations);
    average_clusters(&c);
    Value cluster = vector_new(rt, T_INTEGER, x.cols);
    int32_t *numbers = ints_mut(rt, cluster);
    for (int32_t i = 0; i < x.cols; i++) numbers[i] = c.points[i].own + 1;
    return LIST_OF(rt, {"cluster", cluster}, {"centers", centres.value}, {"iter", integer_value(iterations)},
                   {"fault", integer_value(fault)});
}

BUILTINS(kmeans) = {
    {".transferPoints", "points, centers, iterations, thorough", transfer_points},
    {0},
};
