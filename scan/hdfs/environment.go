package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	kerberos "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

const usualPort = "8020"

func environmentCluster(authority string) (*cluster, error) {
	written, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("the Hadoop configuration: %w", err)
	}
	conf := hadoopconf.HadoopConf{}
	for name, value := range written {
		conf[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	c := &cluster{options: hdfs.ClientOptionsFromConf(conf)}
	if c.name, c.options.Addresses, err = nameNodes(conf, authority); err != nil {
		return nil, err
	}
	switch c.options.Token, err = delegationToken(c); {
	case err != nil || c.options.Token != nil:
	case c.options.KerberosClient != nil:
		c.options.KerberosClient, err = logIn()
	default:
		c.options.User, err = userName()
	}
	return c, err
}

// nameNodes returns a cluster's name, and the addresses to try in turn: for a name service, all of its own.
func nameNodes(conf hadoopconf.HadoopConf, authority string) (name string, addresses []string, _ error) {
	if authority == "" {
		standard, err := url.Parse(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"]))
		if err != nil || standard.Scheme != "hdfs" || standard.Host == "" {
			return "", nil, errors.New("the path names no name node, and HADOOP_CONF_DIR gives no hdfs:// as fs.defaultFS")
		}
		authority = standard.Host
	}
	service := strings.TrimSuffix(authority, ":"+usualPort)
	if addresses := conf.NamenodesForNameservice(service); addresses != nil {
		return service, addresses, nil
	}
	host := url.URL{Host: authority}
	address := net.JoinHostPort(strings.ToLower(host.Hostname()), cmp.Or(host.Port(), usualPort))
	for service := range strings.SplitSeq(conf["dfs.nameservices"], ",") {
		service = strings.TrimSpace(service)
		if slices.ContainsFunc(conf.NamenodesForNameservice(service), func(own string) bool { return strings.EqualFold(own, address) }) {
			return service, []string{address}, nil
		}
	}
	return address, []string{address}, nil
}

// delegationToken returns the token of a cluster, or nil. YARN gives every container
// a file of tokens, which may have none for HDFS, or those of several clusters.
func delegationToken(c *cluster) (*hdfs.Token, error) {
	path := os.Getenv("HADOOP_TOKEN_FILE_LOCATION")
	if path == "" {
		return nil, nil
	}
	file, err := hdfs.LoadCredentialsFile(path)
	if err != nil {
		return nil, fmt.Errorf("HADOOP_TOKEN_FILE_LOCATION: %w", err)
	}
	for _, token := range file.Tokens {
		serves := func(address string) bool { return isServiceOf(token.Service, address) }
		if token.Kind == hdfs.HDFSDelegationTokenKind &&
			(token.Service == "ha-hdfs:"+c.name || slices.ContainsFunc(c.options.Addresses, serves)) {
			return token, nil
		}
	}
	return nil, nil
}

// isServiceOf reports whether a token's service is a name node's address. Hadoop
// usually writes the IP address in place of the host's name.
func isServiceOf(service, address string) bool {
	if strings.EqualFold(service, address) {
		return true
	}
	ip, port, _ := net.SplitHostPort(service)
	host, ownPort, _ := net.SplitHostPort(address)
	if port != ownPort {
		return false
	}
	ips, _ := net.LookupHost(host) // if this fails, so will the connection
	return slices.Contains(ips, ip)
}

func userName() (string, error) {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("set HADOOP_USER_NAME: %w", err)
	}
	return current.Username, nil
}

// logIn takes the ticket that kinit left.
func logIn() (_ *kerberos.Client, err error) {
	path := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid()))
	path = strings.TrimPrefix(path, "FILE:")
	defer func() {
		if recover() != nil { // the library indexes past the end of a short cache
			err = errors.New("it is damaged")
		}
		if err != nil {
			err = fmt.Errorf("the cluster uses Kerberos, so run kinit with a FILE: cache; reading %s: %w", path, err)
		}
	}()
	cache, err := credentials.LoadCCache(path)
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, err
	}
	return kerberos.NewFromCCache(cache, settings)
}
