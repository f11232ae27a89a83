// shorter_chains: a triplet names its segments, and only they name the mini-doublets, which costs a
// wait for memory at each use. So it names the mini-doublets too. storage.cuh includes this.
#pragma once

struct alignas(32) TripletRecord {
  int inner, outer;  // segments
  int first, middle, last;
  int unused[3];  // a sector that is written whole need not be fetched first
};

struct Triplets {
  using Record = TripletRecord;
  Slots slots;
  union {
    Record* records;
    Field<Record, &Record::inner> inner;
    Field<Record, &Record::outer> outer;
  };
};
