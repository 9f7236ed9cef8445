package scan

import (
	"context"
	"errors"
	"slices"
)

// Contents is what a path has now.
type Contents struct {
	Files []Entry // of a folder, a glob or a file, with the empty ones
	Span  Span    // of a feed, without From
}

// List finds what a path has now, and opens no data file. before is its last answer for the
// path, or zero; a feed then reads only the new part of its log.
func List(ctx context.Context, path string, options Options, before Contents) (now Contents, err error) {
	if err := refusePassword(path); err != nil {
		return now, err
	}
	root := lookUp(ctx, path, options.Stores)
	feed, err := findFeed(ctx, path, &options, outline{}, root)
	if err != nil {
		return now, blamePath(ctx, path, err)
	} else if feed != nil {
		defer feed.Close()
		if now.Span, err = newestOf(ctx, feed, before.Span); err != nil {
			return now, blamePath(ctx, path, err)
		}
		return now, nil
	}
	errListed := errors.New("the files are listed")
	var empty []Entry
	options.Withholds = func(file Entry) bool {
		if file.Size == 0 {
			empty = append(empty, file)
		}
		return false
	}
	options.Choose = func(files []Entry, _ []string) ([]bool, error) {
		now.Files = slices.Concat(files, empty)
		return nil, errListed
	}
	if _, err = openFiles(ctx, path, options, outline{}, root); errors.Is(err, errListed) {
		return now, nil
	}
	return now, err
}

// newestOf leaves it to the feed's reader to judge whether that can go on, since it may have read further than before.
func newestOf(ctx context.Context, feed Feed, before Span) (Span, error) {
	if before.Feed != feed.ID() {
		before = Span{}
	}
	snapshot, err := feed.Read(ctx, before.To, "")
	if err != nil && before.To != "" && !errors.As(err, new(interface{ MayPass() })) {
		if snapshot, err = feed.Read(ctx, "", ""); errors.Is(err, ErrEmpty) { // all has expired, which is news
			return Span{Feed: feed.ID()}, nil
		}
	}
	if err != nil {
		return Span{}, err
	}
	return Span{Feed: feed.ID(), To: snapshot.Version}, nil
}
