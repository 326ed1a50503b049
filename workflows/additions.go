package workflows

// Additions lists, oldest first, what workflows have gained that an earlier worker could not
// replay: each name that a workflow gives to has, and each Update. Its length is the build's
// revision, and an addition is used only once every worker has it. So add at the end, and
// never remove one.
//
// What the first build that could overlap with another already had is not here.
func Additions() []string {
	return []string{"skip-spoken-for"}
}
