package legalgen

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// route leads to the hold of a stall. It is zero for a fragment beside the way.
type route struct {
	stall *Stall
	// depth is the number of fragments that are still to come before the hold.
	depth int
}

// node is one use of a fragment. Its exported methods are what a template can call.
type node struct {
	generator *generator
	fragment  fragment
	scope     scope
	route     route
	number    int
	// cast has the members in the order of their roles: a, b, c.
	cast   []int
	random *rand.Rand

	// rehearsal only counts the slots, so that one can be drawn for the route.
	rehearsal bool
	slots     int
	routeSlot int

	home    place
	current place
	text    map[place]string
}

// write adds a fragment and all that is nested in it to the program, and returns the name of its function.
func (g *generator) write(f fragment, caller scope, r route) (string, error) {
	g.used[f.name] = true
	g.fragments++
	blank := node{generator: g, fragment: f, scope: caller, route: r, number: selfComm + g.fragments}
	blank.home = drawHome(g.random, caller.module)
	seed := g.random.Uint64()

	rehearsal := blank
	rehearsal.rehearsal = true
	if err := rehearsal.expand(seed); err != nil {
		return "", err
	}
	n := blank
	n.routeSlot = g.random.IntN(max(1, rehearsal.slots))
	if err := n.expand(seed); err != nil {
		return "", err
	}
	n.addToModules()
	return n.prefix() + "run", nil
}

func (n *node) expand(seed uint64) error {
	n.random = rand.New(rand.NewPCG(seed, 0))
	n.cast = slices.Clone(n.scope.members)
	n.random.Shuffle(len(n.cast), func(i, j int) { n.cast[i], n.cast[j] = n.cast[j], n.cast[i] })
	n.current = n.home
	n.text = map[place]string{}
	return n.fragment.template.Execute(n, n)
}

// Write collects the template's output for the module that it is in at the moment.
func (n *node) Write(text []byte) (int, error) {
	n.text[n.current] += string(text)
	return len(text), nil
}

func (n *node) prefix() string { return n.fragment.name + strconv.Itoa(n.number) + "_" }

var ownName = regexp.MustCompile(`\bmy_`)

func (n *node) addToModules() {
	g := n.generator
	// A static function is inlined into its one caller, which is how a hold becomes that caller's tail call.
	declaration := "static int my_run(void);\n"
	if n.home != n.scope.module {
		declaration = "int my_run(void);\n"
		g.modules[n.scope.module].add(ownName.ReplaceAllString(declaration, n.prefix()))
	}
	n.text[n.home] = declaration + n.text[n.home]
	constants := n.constants()
	for where, text := range n.text {
		g.modules[where].add(ownName.ReplaceAllString(constants+text+"\n", n.prefix()))
	}
}

// constants defines the names that every template can use.
func (n *node) constants() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n/* %s, on the ranks %v */\n", n.fragment.name, n.scope.members)
	fmt.Fprintf(&text, "enum { my_number = %d };\n", n.number)
	if n.scope.comm == noComm {
		return text.String()
	}
	count := oneOf(n.random, "1", "100", "LARGE")
	fmt.Fprintf(&text, "enum { my_tag = my_number, my_size = %d, my_count = %s", len(n.cast), count)
	for role, rank := range n.cast {
		fmt.Fprintf(&text, ", my_%c = %d", 'a'+role, slices.Index(n.scope.members, rank))
	}
	fmt.Fprintf(&text, " };\n#define my_comm comms[%d]\n", n.scope.comm)
	fmt.Fprintf(&text, "#define my_rank %s\n", n.positionIn(n.scope.members))
	fmt.Fprintf(&text, "#define my_role %s\n", n.positionIn(n.cast))
	return text.String()
}

// positionIn is a C expression for the index of the running rank. It calls no MPI, so any thread may use it.
func (n *node) positionIn(ranks []int) string {
	var positions []string
	for rank := range n.generator.Ranks {
		positions = append(positions, strconv.Itoa(slices.Index(ranks, rank)))
	}
	return "((const int[]){" + strings.Join(positions, ", ") + "})[world_rank]"
}

// Pick draws one of its arguments.
func (n *node) Pick(choices ...string) string { return oneOf(n.random, choices...) }

// Maybe is true half of the time.
func (n *node) Maybe() bool { return chance(n.random, 50) }

// Has reports whether so many ranks run the fragment.
func (n *node) Has(ranks int) bool { return len(n.cast) >= ranks }

// Setenv gives the job a variable.
func (n *node) Setenv(setting string) string {
	if !slices.Contains(n.generator.Env, setting) {
		n.generator.Env = append(n.generator.Env, setting)
	}
	return ""
}

// Apart puts the text up to [node.Home] into a module that is drawn for it.
func (n *node) Apart() string { return n.moveTo(executable, library) }

// Interposed is [node.Apart] for a wrapper, which can be preloaded too.
func (n *node) Interposed() string { return n.moveTo(executable, library, preloaded) }

func (n *node) moveTo(places ...place) string {
	n.current = oneOf(n.random, places...)
	if n.home == preloaded {
		// Nothing can be linked against what is defined there.
		n.current = preloaded
	}
	return ""
}

// Home ends [node.Apart].
func (n *node) Home() string {
	n.current = n.home
	return ""
}

// Gate is the number of the stall, for a hold.
func (n *node) Gate() int { return n.route.stall.Number }

// Holder is the rank that a hold is for. It also ends the stall's path.
func (n *node) Holder() string {
	if !n.rehearsal {
		n.addStep(n.current.String())
	}
	if n.scope.anyone {
		return "ANYONE"
	}
	return strconv.Itoa(n.cast[0])
}

func (n *node) addStep(detail string) {
	n.route.stall.Path = append(n.route.stall.Path, n.fragment.name+" ("+detail+")")
}

// Slot is a C expression that runs whatever is drawn for this place, and gives 0.
func (n *node) Slot(label string, words ...string) (string, error) {
	inner := n.scope
	inner.module = n.current
	inner.last = false
	for _, word := range words {
		var err error
		inner, err = n.narrow(inner, word)
		if err != nil {
			return "", err
		}
	}
	onRoute := n.route.stall != nil && n.slots == n.routeSlot
	n.slots++
	switch {
	case n.rehearsal:
		return "", nil
	case onRoute:
		n.addStep(label + ", " + n.current.String())
		return n.generator.fillRoute(inner, n.route)
	case n.route.stall != nil && chance(n.generator.random, 20):
		return n.generator.fillAside(inner)
	default:
		return nothing, nil
	}
}

const nothing = "nothing()"

func (g *generator) fillRoute(s scope, r route) (string, error) {
	next := g.drawFrom(s, g.families...)
	if r.depth == 0 || next.template == nil {
		next = g.drawFrom(s, holds)
	}
	r.depth--
	name, err := g.write(next, s, r)
	return name + "()", err
}

// fillAside adds a fragment without a hold. It runs beside the stall, or leaves its traces before it.
func (g *generator) fillAside(s scope) (string, error) {
	next := g.drawFrom(s, g.families...)
	if next.template == nil {
		return nothing, nil
	}
	name, err := g.write(next, s, route{})
	return name + "()", err
}
