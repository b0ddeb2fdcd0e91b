package procfs

import (
	"os/user"
	"strconv"
)

// UserName names a [Status.User]. A user who has no name is given by number.
func UserName(uid int) string {
	number := strconv.Itoa(uid)
	account, err := user.LookupId(number)
	if err != nil {
		return number
	}
	return account.Username
}
