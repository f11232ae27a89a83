// Vectors, angles and layers. Units are cm, GeV and radians, and the beam runs along z.
#pragma once

// Every header compiles for the host too, so the cuts can be tested without a GPU.
#ifdef __CUDACC__
#define INLINE __device__ __forceinline__
#else
#include <math.h>
#include <string.h>
#define INLINE inline
#endif

constexpr float PI = 3.14159265358979f;
#ifdef TRACKML
constexpr float BEND = 0.002998f;      // its field is 2 T
#else
constexpr float BEND = 0.005696f;      // GeV/cm at 3.8 T: a track's radius is pT / (2 BEND)
#endif
constexpr float PT_CUT = 0.8f;         // the softest track that we look for
constexpr float BEAM_SPOT = 15.0f;     // collisions happen within this distance of z = 0
constexpr float MISALIGNMENT = 0.1f;   // how far a module may be from where we think it is
constexpr float RESOLUTION = 0.02f;    // of a position measured across the strips
constexpr float PIXEL_LENGTH = 0.15f;
constexpr float STRIP_LENGTH = 5.0f;

INLINE float square(float a) { return a * a; }
INLINE float sign(float a) { return copysignf(1.0f, a); }
INLINE bool within(float low, float value, float high) { return low <= value && value <= high; }

// A point or a direction in the plane across the beam.
struct Vec2 {
  float x, y;
};

INLINE Vec2 operator+(Vec2 a, Vec2 b) { return {a.x + b.x, a.y + b.y}; }
INLINE Vec2 operator-(Vec2 a, Vec2 b) { return {a.x - b.x, a.y - b.y}; }
INLINE Vec2 operator*(float s, Vec2 a) { return {s * a.x, s * a.y}; }
INLINE float dot(Vec2 a, Vec2 b) { return a.x * b.x + a.y * b.y; }
INLINE float cross(Vec2 a, Vec2 b) { return a.x * b.y - a.y * b.x; }
INLINE float length(Vec2 a) { return sqrtf(dot(a, a)); }

// Every azimuth comes from here, cached or not, which keeps the variants equal bit for bit.
INLINE float phi(Vec2 a) {
  return atan2f(a.y, a.x);
}

INLINE float wrap(float angle) {
  if (angle > PI) return angle - 2.0f * PI;
  if (angle < -PI) return angle + 2.0f * PI;
  return angle;
}

// The signed angle from one azimuth to another.
INLINE float turn(float from, float to) { return wrap(to - from); }

#ifdef CROSS_AND_DOT
// The signed angle from one vector to another, with one atan2. It rounds differently from turn.
INLINE float angle_between(Vec2 from, Vec2 to) { return atan2f(cross(from, to), dot(from, to)); }
#endif

// The angle between a track and a chord of it. From the beam line, the chord is the radius.
INLINE float bend_angle(float chord, float pt = PT_CUT) {
  return asinf(fminf(BEND * chord / pt, 0.95f));
}

// How much faster z grows with radius, at most, on a bent track than on a straight one.
INLINE float stretch(float r) {
  const float angle = bend_angle(r);
  return tanf(angle) / angle;
}

// One over the radius of the circle through three points; positive for a left turn.
INLINE float curvature(Vec2 a, Vec2 b, Vec2 c) {
  return 2.0f * cross(b - a, c - b) / (length(b - a) * length(c - b) * length(c - a));
}

// Layer codes: 1-6 in the barrel; on disk n, 6 + n for a PS module and 11 + n for a 2S module.
// A PS module has a pixel sensor under a strip sensor, and a 2S module has two strip sensors.
INLINE bool in_barrel(int layer) { return layer <= 6; }
INLINE bool has_pixels(int layer) { return layer <= 3 || (layer >= 7 && layer <= 11); }
INLINE float cell_length(int layer) { return has_pixels(layer) ? PIXEL_LENGTH : STRIP_LENGTH; }

// Long strips on a disk point outwards, so their two ends, the edges, differ in x and y.
INLINE bool has_edges(int layer) { return layer >= 12; }
