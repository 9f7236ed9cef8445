package marshal

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

type compiler struct {
	canonical bool
	open      []reflect.Type // the types being compiled, which their parts may refer to
	results   []*Type
}

func (k *compiler) compile(t reflect.Type) (*Type, error) {
	if found := leaf(t, k.canonical); found != nil {
		return found, nil
	}
	if level := slices.Index(k.open, t); level >= 0 {
		return k.results[level], nil
	}
	level := len(k.open)
	result := &Type{Name: fmt.Sprint("outer", level)} // as its parts will call it
	k.open, k.results = append(k.open, t), append(k.results, result)
	defer func() { k.open, k.results = k.open[:level], k.results[:level] }()

	var key, item *Type
	var err error
	switch t.Kind() {
	case reflect.Struct:
		*result, err = k.structure(t)
		return result, err
	case reflect.Map:
		if key, err = k.compile(t.Key()); err != nil {
			return nil, err
		}
	case reflect.Array, reflect.Slice, reflect.Pointer:
	default:
		return nil, fmt.Errorf("a value of type %s cannot be stored", t)
	}
	if item, err = k.compile(t.Elem()); err != nil {
		return nil, err
	}
	switch t.Kind() {
	case reflect.Map:
		*result = mapOf(t, key, item)
	case reflect.Pointer:
		*result = pointerTo(t, item)
	default:
		*result = listOf(t, item)
	}
	return result, nil
}

func (k *compiler) structure(t reflect.Type) (Type, error) {
	var names []string
	var fields []*Type
	for field := range t.Fields() {
		// The exported fields of an embedded struct can be set, whatever its own name.
		opens := field.Anonymous && field.Type.Kind() == reflect.Struct && leaf(field.Type, k.canonical) == nil
		if !field.IsExported() && !opens {
			return Type{}, fmt.Errorf("field %s of %s is not exported and would be lost: "+
				"export it, or give the type MarshalBinary and UnmarshalBinary", field.Name, t)
		}
		compiled, err := k.compile(field.Type)
		if err != nil {
			return Type{}, fmt.Errorf("field %s: %w", field.Name, err)
		}
		names, fields = append(names, field.Name+" "+compiled.Name), append(fields, compiled)
	}
	write := func(c *Coder, v reflect.Value) {
		for i, field := range fields {
			field.write(c, v.Field(i))
		}
	}
	read := func(c *Coder, v reflect.Value) {
		for i, field := range fields {
			field.read(c, v.Field(i))
		}
	}
	return Type{"struct{" + strings.Join(names, "; ") + "}", write, read}, nil
}

func pointerTo(t reflect.Type, item *Type) Type {
	write := func(c *Coder, v reflect.Value) {
		if v.IsNil() {
			c.putNumber(0)
			return
		}
		c.putNumber(1)
		c.descend(item, v.Elem())
	}
	read := func(c *Coder, v reflect.Value) {
		if c.number() != 0 {
			v.Set(reflect.New(t.Elem()))
			item.read(c, v.Elem())
		}
	}
	return Type{"*" + item.Name, write, read}
}

// listOf is for slices and arrays.
func listOf(t reflect.Type, item *Type) Type {
	name, isSlice := "[]", t.Kind() == reflect.Slice
	if !isSlice {
		name = fmt.Sprintf("[%d]", t.Len())
	}
	write := func(c *Coder, v reflect.Value) {
		if isSlice {
			c.putLength(v)
		}
		for i := range v.Len() {
			c.descend(item, v.Index(i))
		}
	}
	read := func(c *Coder, v reflect.Value) {
		if isSlice {
			if n := c.length(); n >= 0 {
				v.Set(reflect.MakeSlice(t, n, n))
			}
		}
		for i := range v.Len() {
			item.read(c, v.Index(i))
		}
	}
	return Type{name + item.Name, write, read}
}

func mapOf(t reflect.Type, key, item *Type) Type {
	write := func(c *Coder, m reflect.Value) {
		c.putLength(m)
		k, v := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for pairs := m.MapRange(); pairs.Next(); {
			k.SetIterKey(pairs)
			v.SetIterValue(pairs)
			c.descend(key, k)
			c.descend(item, v)
		}
	}
	read := func(c *Coder, m reflect.Value) {
		n := c.length()
		if n < 0 {
			return
		}
		m.Set(reflect.MakeMapWithSize(t, n))
		k, v := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for range n {
			k.SetZero()
			v.SetZero()
			key.read(c, k)
			item.read(c, v)
			m.SetMapIndex(k, v)
		}
	}
	return Type{"map[" + key.Name + "]" + item.Name, write, read}
}
