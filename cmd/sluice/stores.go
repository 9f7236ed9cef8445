package main

import (
	"github.com/sluice/sluice"
	"github.com/sluice/sluice/scan/hdfs"
	"github.com/sluice/sluice/scan/iceberg/rest"
	"github.com/sluice/sluice/scan/kafka"
	"github.com/sluice/sluice/scan/s3"
)

// stores serve the paths that have a scheme. None connects until a path names it.
func stores() []sluice.Option {
	buckets := s3.FromEnvironment()
	login := rest.FromEnvironment()
	login.Sign = buckets.Sign
	return []sluice.Option{
		sluice.Store("s3", buckets),
		sluice.Store("s3a", buckets),
		sluice.Store("s3n", buckets),
		sluice.Store("hdfs", hdfs.FromEnvironment()),
		sluice.Feeds(rest.Kind(login)),
		sluice.Feeds(kafka.FromEnvironment()),
	}
}
